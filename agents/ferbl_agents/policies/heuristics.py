"""Rule-of-thumb players for all rules: one decision rule, with four styles."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import (
    NUM_FACE_UP_CHOICES,
    checked_inputs,
    on_two_cards,
    ones_in,
    position_in,
    shown_strength,
)
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import (
    ENTRY,
    FACE_UP,
    FIRST_RAISE,
    Config,
    State,
    configure,
    write_mask,
    write_observation,
)
from ferbl_env.jit import inline, kernel
from ferbl_env.rules import CALL, PASS, Rules


class Style(NamedTuple):
    """Holds a heuristic's parameters. Bars run from an even share (0) to a sure win (1)."""

    margin: float  # stays in when its chance to win is this many times the price
    respect: float  # how much each bet of a rival lowers that chance
    bet_bar: float  # bets or raises above this
    big_bet_bar: float  # and bets the most above this
    bluffs: float  # the chance of betting a hand below BLUFF_BAR
    shows_strength: bool  # turns up its strongest pair of cards, rather than its weakest


STYLES = {
    "tight": Style(1.15, 0.7, 0.4, 0.6, 0.0, False),
    "loose": Style(0.65, 0.4, 0.1, 0.5, 0.0, False),
    "bluffer": Style(0.95, 0.8, 0.25, 0.25, 0.45, True),
    "equity": Style(1.0, 0.8, 0.3, 0.5, 0.0, False),
}
BLUFF_BAR = -0.1
# Two cards say little, so on them a small edge counts as a large one.
TWO_CARD_BOLDNESS = 2.0
# The share of the seats still to speak at entry that are expected to come in.
EXPECTED_ENTRANTS = 0.6


class Heuristic:
    """Compares its chance to beat the live seats, given any face-up cards, with the pot odds."""

    plays_by_strength = True

    def __init__(self, rules: Rules, style: Style) -> None:
        self.rules = rules
        self.style = style

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        out = np.zeros(masks.shape)
        _decide(configure(self.rules), self.style, observations, masks, out)
        return out


def turning_up(rules: Rules, strongest: bool) -> Heuristic:
    """Return an agent that turns up its strongest pair of cards, or else its weakest."""
    return Heuristic(rules, Style(0.0, 0.0, 0.0, 0.0, 0.0, strongest))


@inline
def decide_in(
    config: Config, style: Style, state: State, observation: Floats, mask: Bools, out: Floats
) -> None:
    """Write the actor's probabilities to `out` [A], which must hold zeros.

    `observation` [D] and `mask` [A] are scratch space.
    """
    write_observation(config, state, state.actor, observation)
    write_mask(state.legal, mask)
    _decide_one(config, style, observation, mask, out)


@kernel
def _decide(configs: Array, style: Style, observations: Floats, masks: Bools, out: Floats) -> None:
    config = configs[0]
    for row in range(len(masks)):
        _decide_one(config, style, observations[row], masks[row], out[row])


@inline
def _decide_one(
    config: Config, style: Style, observation: Floats, mask: Bools, out: Floats
) -> None:
    if config.face_up and observation[config.offsets.phase + FACE_UP]:
        out[_turn_up(config, style, observation)] = 1
    elif observation[config.offsets.phase + ENTRY]:
        out[CALL if _enters(config, style, observation) else PASS] = 1
    else:
        _bet(config, style, observation, mask, out)


@inline
def _turn_up(config: Config, style: Style, observation: Floats) -> int:
    sign, best, best_score = 1 if style.shows_strength else -1, 0, -np.inf
    for choice in range(NUM_FACE_UP_CHOICES):
        score = sign * shown_strength(config, observation, choice)
        if score > best_score:
            best, best_score = choice, score
    return int(FIRST_RAISE + config.max_raise + best)


@inline
def _enters(config: Config, style: Style, observation: Floats) -> bool:
    """Return whether entering is worth its price, once later seats have paid or left."""
    at = config.offsets
    behind = config.players - 1 - position_in(config, observation)
    rivals = ones_in(observation, at.live, config.players) - 1
    expected_rivals = rivals - behind * (1 - EXPECTED_ENTRANTS)
    chance = observation[at.win_chance] ** (expected_rivals / max(rivals, 1))
    pot_with_own_viso = 1 / observation[at.price]
    return bool(chance * (pot_with_own_viso + behind * EXPECTED_ENTRANTS) >= style.margin)


@inline
def _bet(config: Config, style: Style, observation: Floats, mask: Bools, out: Floats) -> None:
    at, early = config.offsets, on_two_cards(config, observation)
    pressure = _rivals_bets(config, observation) / (TWO_CARD_BOLDNESS if early else 1.0)
    live = max(ones_in(observation, at.live, config.players), 2)
    # A bet narrows one rival's range, as if that rival held the best of several hands.
    chance = observation[at.win_chance] ** (1 + style.respect * pressure / (live - 1))
    edge = (chance * live - 1) / (live - 1) * (TWO_CARD_BOLDNESS if early else 1.0)
    stays = chance >= style.margin * observation[at.price]
    quiet = CALL if mask[CALL] and (stays or not mask[PASS]) else PASS

    largest = CALL
    for action in range(FIRST_RAISE, FIRST_RAISE + config.max_raise):
        largest = action if mask[action] else largest
    # Where checking is not allowed, a fair hand is worth the smallest bet.
    bet_bar = style.bet_bar if mask[CALL] else min(style.bet_bar, (style.margin - 1) / 2)
    if largest == CALL:
        out[quiet] = 1
    elif edge >= bet_bar:
        out[largest if edge >= style.big_bet_bar else FIRST_RAISE] = 1
    else:
        bluff = style.bluffs / (1 + pressure) ** 2 if edge < BLUFF_BAR else 0.0
        out[largest], out[quiet] = bluff, 1 - bluff


@inline
def _rivals_bets(config: Config, observation: Floats) -> float:
    """Count the others' bets and raises. Those made on two cards count half after the draw."""
    at, players = config.offsets, config.players
    position, early = position_in(config, observation), on_two_cards(config, observation)
    total = 0.0
    for slot in range(config.early_bets + config.max_raises):
        start = at.bettor + slot * players
        theirs = ones_in(observation, start, players) - observation[start + position]
        total += theirs * (0.5 if slot < config.early_bets and not early else 1.0)
    return total
