"""A player's observation, with the fields that `observation_layout` describes."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ferbl_env.arrays import Floats
from ferbl_env.engine.betting import OVER
from ferbl_env.engine.records import NO_PAIR
from ferbl_env.jax import dealing
from ferbl_env.jax.dealing import Pair
from ferbl_env.jax.lookups import Lookups, look_up
from ferbl_env.jax.play import WORD, Deal, of_position
from ferbl_env.layout import VISO, observation_layout


def observation_of(lookups: Lookups, deal: Deal, position: Array) -> Array:
    """Return [D]: what `position` sees."""
    hand, has_drawn = of_position(deal.hands, position), deal.drawn >> position & 1
    order = dealing.suit_order(hand, has_drawn, deal.up_order)
    first, second = (_bits_of(pair, order) for pair in dealing.pairs_in(hand))
    fields = [_flags([first, second * has_drawn]), _betting(lookups, deal, position)]
    if lookups.rules.face_up:
        fields += [_flags([_bits_of(dealing.pairs_in(up)[0], order) * (up > 0) for up in deal.up])]
    return jnp.concatenate(fields)


def _bits_of(pair: Pair, order: Array) -> Array:
    return 1 << dealing.renamed(pair[0], order) | 1 << dealing.renamed(pair[1], order)


def _flags(words: Sequence[Array], start: int = 0, stop: int | None = None) -> Array:
    """Return the bits of `words` from `start` to `stop` as floats. Any before the first are 0."""
    word, bit = np.divmod(np.arange(start, stop or WORD * len(words), dtype=np.int32), WORD)
    bits = jnp.zeros(len(word), jnp.int32)
    for number, each in enumerate(words):
        bits = jnp.where(word == number, each, bits)
    return (bits >> bit & 1).astype(jnp.float32)


def _betting(lookups: Lookups, deal: Deal, position: Array) -> Array:
    """Return the fields from `strength` to `bet_size`, in one pass and not piece by piece."""
    rules, at, node = lookups.rules, observation_layout(lookups.rules), lookups.node(deal.node)
    start, stop, goes_on = at.strength.start, at.bet_size.stop, node.phase != OVER

    def bit(field: slice, place: Array) -> Array:
        return 1 << (field.start - at.live.start + place)

    turn = bit(at.to_act, node.actor) | bit(at.phase, node.phase)
    now = node.live | bit(at.position, position) | (turn * goes_on)
    out = _flags([now], start - at.live.start, stop - at.live.start)
    out += _flags(list(deal.marks), start - at.passed.start, stop - at.passed.start)

    is_live = node.live >> position & 1
    strength, win_chance = _chances(lookups, deal, position, node.live & ~(1 << position))
    owed = (deal.stake - of_position(deal.paid, position)) * is_live * goes_on
    numbers = {
        at.strength.start: strength,
        at.win_chance.start: win_chance * is_live,
        at.pot.start: deal.pot * VISO,
        at.to_call.start: owed * VISO,
        at.price.start: owed / jnp.maximum(deal.pot + owed, 1),
        at.deals_left.start: (rules.deals - 1 - deal.number) / rules.deals,
        **{entry: paid * VISO for entry, paid in enumerate(deal.paid, at.paid.start)},
    }
    for entry, number in numbers.items():
        out = jnp.where(np.arange(start, stop) == entry, number.astype(jnp.float32), out)
    return out


def _chances(lookups: Lookups, deal: Deal, position: Array, rivals: Array) -> tuple[Array, Array]:
    """Return the chance to beat one unknown hand, and the chance to beat all `rivals`."""
    hand, count = of_position(deal.hands, position), lax.population_count
    pair, level = dealing.number_of(dealing.pairs_in(hand)[0]), dealing.level_of(lookups, hand)
    strength, has_drawn = (
        look_up(_halfway(lookups.below[NO_PAIR]), level),
        deal.drawn >> position & 1,
    )
    if lookups.rules.face_up:
        chance = _chance_against_shown(lookups, deal, position, rivals, level)
    else:
        earlier, later = count(rivals & (1 << position) - 1), count(rivals >> position)
        chance = look_up(lookups.level_chance, level, earlier, later)
    return (
        jnp.where(has_drawn, strength, look_up(lookups.pair_chance[:, 1], pair)),
        jnp.where(has_drawn, chance, look_up(lookups.pair_chance, pair, count(rivals))),
    )


def _chance_against_shown(
    lookups: Lookups, deal: Deal, position: Array, rivals: Array, level: Array
) -> Array:
    chance = jnp.float32(1)
    for rival, up in enumerate(deal.up):
        shown = jnp.where(up > 0, dealing.number_of(dealing.pairs_in(up)[0]), NO_PAIR)
        if lookups.rules.ties == "split":
            beats = look_up(_halfway(lookups.below), shown, level)
        else:
            beats = look_up(lookups.below, shown, level + (position < rival))
        chance *= jnp.where(rivals >> rival & 1, beats, 1)
    return chance


def _halfway(below: Floats) -> Floats:
    """Return the chances to beat a hand where a tie counts as half."""
    return (below[..., :-1] + below[..., 1:]) / 2
