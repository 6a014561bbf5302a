"""Episodes of one or more deals, behind Pgx's interface."""

import dataclasses
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import Tracer
from jax.typing import ArrayLike

from ferbl_env.engine.betting import OVER
from ferbl_env.errors import InputError, brief
from ferbl_env.game import Deals, parse_deals
from ferbl_env.jax import play
from ferbl_env.jax.dealing import packed, shuffled
from ferbl_env.jax.encoding import observation_of
from ferbl_env.jax.lookups import lookups_of
from ferbl_env.jax.play import Deal
from ferbl_env.jax.state import ENV_ID, State
from ferbl_env.jit import Function
from ferbl_env.layout import observation_layout
from ferbl_env.provenance import OBSERVATION_VERSION
from ferbl_env.rules import Rules, as_rules

_LARGE = np.iinfo(np.int32).max


@dataclasses.dataclass(frozen=True)
class Env:
    """Plays Ferbl by pure functions, which work under `jit`, `vmap` and `scan`.

    Attributes:
        rules: The rules that it plays by.
    """

    rules: Rules

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", as_rules(self.rules))

    @property
    def id(self) -> str:
        """The environment's name, which is "ferbl"."""
        return ENV_ID

    @property
    def version(self) -> str:
        """The version of the observation, such as "v1"."""
        return f"v{OBSERVATION_VERSION}"

    @property
    def num_players(self) -> int:
        """The number of seats."""
        return self.rules.players

    @property
    def num_actions(self) -> int:
        """The number of actions, `A`."""
        return self.rules.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        """The shape of an observation, `(D,)`."""
        return (observation_layout(self.rules).size,)

    def init(self, key: Array, *, cards: Deals | None = None) -> State:
        """Start an episode.

        Args:
            key: A random key. It decides the cards of all the episode's deals.
            cards: The hands `cards[deal][seat]` to deal instead, by name, as `Game` takes them.
                They cannot be traced. In a match, give them to the `init` of `auto_reset` too.

        Returns:
            The state at the first decision.
        """
        if cards is None:
            if not isinstance(key, Array | np.ndarray):
                raise InputError(f"key must be one like jax.random.key(0), not {brief(key)}")
            return _init(self.rules, key, None)
        by_place = np.moveaxis(parse_deals(self.rules, cards), -1, 0).astype(np.int32)
        return _init(self.rules, None, jnp.asarray(packed(list(by_place))))

    def step(self, state: State, action: ArrayLike, key: Array | None = None) -> State:
        """Play one action. A state whose episode is over stays as it is, and pays nothing.

        Args:
            state: What `init` or `step` gave.
            action: The action of the seat to act. An illegal one is replaced by the lowest legal
                one, and the new state's `illegal` says so.
            key: This is not used, since the key of `init` decides all the cards.

        Returns:
            The state at the next decision, or at the end of the episode.
        """
        self._check(state)
        return _step(self.rules, state, _whole_number("an action", action))

    def observe(self, state: State, player_id: ArrayLike | None = None) -> Array:
        """Return what one seat sees.

        Args:
            state: What `init` or `step` gave.
            player_id: The seat. By default it is `state.current_player`. Compiled code cannot
                refuse a number, so there the seats are counted round and round the table.

        Returns:
            The observation, `[D]` float32.
        """
        self._check(state)
        seat = _whole_number("a seat", state.current_player if player_id is None else player_id)
        if not isinstance(seat, Tracer) and not 0 <= seat < self.num_players:
            raise InputError(f"a seat must be from 0 to {self.num_players - 1}, not {player_id}")
        return _observe(self.rules, state._deal, seat)

    def _check(self, state: State) -> None:
        if not isinstance(state, State) or state._rules != self.rules:
            found = f"one of {state._rules}" if isinstance(state, State) else brief(state)
            raise InputError(f"the state must be one of {self.rules}, not {found}")
        if jnp.ndim(state.current_player):
            raise InputError("the state holds many tables, so use jax.vmap")


def make(rules: Rules | str = "czech") -> Env:
    """Make an environment with Pgx's interface.

    Args:
        rules: The rules, or the name of a preset.

    Returns:
        The environment.
    """
    return Env(as_rules(rules))


def _whole_number(name: str, given: ArrayLike) -> Array:
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return jnp.int32(min(max(int(given), -1), _LARGE))  # so that it cannot wrap round
    if not isinstance(given, Array | np.ndarray):
        raise InputError(f"{name} must be one whole number, not {brief(given)}")
    if given.shape or not jnp.issubdtype(given.dtype, jnp.integer):
        raise InputError(
            f"{name} must be one whole number, not {given.dtype} of the shape {given.shape}"
            + "; use jax.vmap for many tables" * bool(given.shape)
        )
    return jnp.asarray(given)


def _compiled(function: Function) -> Function:
    """Compile a function of many small steps, even for a caller that does not ask for that."""
    return cast(Function, jax.jit(function, static_argnums=0))


@_compiled
def _init(rules: Rules, key: Array | None, given: Array | None) -> State:
    zero, false, has_later_deals = jnp.int32(0), jnp.bool_(False), rules.deals > 1
    # Plain words give the state one type for every kind of key, which `auto_reset` needs.
    words = jax.random.bits(key, (2,), jnp.uint32) if has_later_deals and key is not None else None
    if key is not None and not has_later_deals:
        hands = shuffled(rules, key)
    else:
        hands = _hands_of(rules, zero, words, given)
    deal = play.begin_deal(lookups_of(rules), hands, zero, zero)
    seat = _seat_to_act(rules, deal)
    return State(
        current_player=seat,
        observation=_observed(rules, deal, seat),
        rewards=jnp.zeros(rules.players, jnp.float32),
        terminated=false,
        truncated=false,
        legal_action_mask=_mask(rules, deal),
        _step_count=zero,
        _illegal=false,
        _deal=deal,
        _words=words,
        _given=given if has_later_deals else None,
        _rules=rules,
    )


@_compiled
def _step(rules: Rules, state: State, action: Array) -> State:
    lookups, goes_on = lookups_of(rules), ~(state.terminated | state.truncated)
    action, is_legal = _legal_or_lowest(rules, state._deal, action)
    deal = play.act(lookups, state._deal, action)
    is_over, is_last = lookups.node(deal.node).phase == OVER, deal.number == rules.deals - 1
    takings, leftover = play.takings(lookups, deal)
    rewards = takings - deal.paid + leftover * is_last / rules.players
    if rules.deals > 1:
        rewards = jnp.roll(rewards, deal.number)  # from positions to seats
        hands = _hands_of(rules, deal.number + 1, state._words, state._given)
        following = play.begin_deal(lookups, hands, deal.number + 1, leftover)
        deal = _chosen(is_over & ~is_last, following, deal)

    deal, ends = _chosen(goes_on, deal, state._deal), goes_on & is_over & is_last
    seat = jnp.where(goes_on & ~ends, _seat_to_act(rules, deal), state.current_player)
    return state.replace(
        current_player=seat,
        observation=_observed(rules, deal, seat),
        rewards=jnp.where(goes_on & is_over, rewards, 0).astype(jnp.float32),
        terminated=state.terminated | ends,
        legal_action_mask=_mask(rules, deal) | state.terminated | ends,
        _step_count=state._step_count + goes_on,
        _illegal=goes_on & ~is_legal,
        _deal=deal,
    )


@_compiled
def _observe(rules: Rules, deal: Deal, seat: Array) -> Array:
    return _observed(rules, deal, seat.astype(jnp.int32) % rules.players)


def _legal_or_lowest(rules: Rules, deal: Deal, action: Array) -> tuple[Array, Array]:
    """Return the action to play, and whether that is the one that was given."""
    legal, number = play.legal_actions(lookups_of(rules), deal), action.astype(jnp.int32)
    is_legal = (action >= 0) & (action < rules.num_actions) & (legal >> number & 1 > 0)
    lowest = lax.population_count((legal & -legal) - 1) * (legal > 0)
    return jnp.where(is_legal, number, lowest), is_legal


def _hands_of(rules: Rules, number: Array, words: Array | None, given: Array | None) -> Array:
    if given is not None:
        return given[jnp.minimum(number, rules.deals - 1)]
    assert words is not None
    key = jax.random.wrap_key_data(words, impl="threefry2x32")
    return shuffled(rules, jax.random.fold_in(key, number))


def _mask(rules: Rules, deal: Deal) -> Array:
    return play.as_flags(play.legal_actions(lookups_of(rules), deal), rules.num_actions)


def _seat_to_act(rules: Rules, deal: Deal) -> Array:
    actor: Array = lookups_of(rules).node(deal.node).actor
    return (actor + deal.number) % rules.players if rules.deals > 1 else actor


def _observed(rules: Rules, deal: Deal, seat: Array) -> Array:
    position = (seat - deal.number) % rules.players if rules.deals > 1 else seat
    return observation_of(lookups_of(rules), deal, position)


def _chosen(condition: Array, deal: Deal, other: Deal) -> Deal:
    return Deal._make(jnp.where(condition, a, b) for a, b in zip(deal, other, strict=True))
