"""The one decision rule of the whole population, from a member's traits and a decision's facts."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.adaptation.traits import Family
from ferbl_agents.policies.baselines import highest_legal
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import FIRST_RAISE
from ferbl_env.rules import CALL, PASS

_USUAL_PRICE = 0.25  # at which `call_bar` holds as it stands
_SURE_BAR = 0.97  # a timid expert still pays with these


class Facts(NamedTuple):
    """These are all that a member knows of B betting decisions. Each field has B rows."""

    score: Floats  # of the hand, from 0 to 1
    is_entry: Bools
    rivals: Floats  # that are live; at entry, those that have entered
    pressure: Floats  # the rivals' bets and raises
    price: Floats
    overrated: Floats  # the chance that the hand is of the kind that the member overrates
    masks: Bools  # [B, passes, calls and bets]
    expert: Floats  # the same shape: its probabilities, wherever a member starts from them


def tendencies(traits: Array, facts: Facts) -> Floats:
    """Return the probabilities, shaped as `facts.masks`, of members with `traits` [B] or [1]."""
    moves = _Moves.of(facts.masks)
    answers = _by_bars(traits, facts, moves)
    if (is_expert := traits["is_expert"][:, None]).any():
        answers = np.where(is_expert, _with_faults(traits, facts, moves), answers)
    if traits["blindness"].any():
        answers = _mixed(answers, _blind(traits, moves), traits["blindness"])
    return answers


class _Moves(NamedTuple):
    """Each field is [B, A], and all on one legal action: the nearest to what its name says."""

    give_up: Floats  # a check where that is free, and else a pass
    call: Floats
    bet_low: Floats
    bet_high: Floats

    @classmethod
    def of(cls, masks: Bools) -> "_Moves":
        surely, highest = np.eye(masks.shape[1]), highest_legal(masks)
        return cls(
            surely[np.where(masks[:, PASS], PASS, CALL)],
            surely[np.where(masks[:, CALL], CALL, FIRST_RAISE)],
            surely[np.minimum(highest, FIRST_RAISE)],
            surely[highest],
        )


def _by_bars(traits: Array, facts: Facts, moves: _Moves) -> Floats:
    score = np.where(traits["family"] == Family.CONTRARY, 1 - facts.score, facts.score)
    score = np.where(score < traits["low_bar"], 1.0, score)
    more_rivals = np.maximum(facts.rivals - 1, 0)
    kept = (1 - traits["per_rival"]) ** more_rivals * (1 - traits["per_bet"]) ** facts.pressure

    def clears(bar: Floats) -> Bools:
        return np.asarray(1 - score <= (1 - bar) * kept)

    price = np.where(facts.price > 0, facts.price, _USUAL_PRICE) / _USUAL_PRICE
    call_bar = 1 - (1 - traits["call_bar"]) ** price
    stays = clears(np.where(facts.is_entry, traits["enter_bar"], call_bar))
    bets = clears(traits["bet_bar"]) & (score < traits["trap_bar"]) & ~facts.is_entry
    bet = _mixed(moves.bet_low, moves.bet_high, clears(traits["high_bar"]))
    may_bluff = facts.masks[:, FIRST_RAISE]
    bluffs = may_bluff * traits["bluffs"] / (1 + facts.pressure)
    weak = _mixed(moves.give_up, moves.bet_high, bluffs)
    return _mixed(_mixed(weak, moves.call, stays), bet, bets)


def _with_faults(traits: Array, facts: Facts, moves: _Moves) -> Floats:
    answers = facts.expert.copy()
    is_honest = facts.score < traits["bluff_bar"]
    unmade = answers[:, FIRST_RAISE:].sum(axis=1) * is_honest
    answers[is_honest, FIRST_RAISE:] = 0
    answers += unmade[:, None] * moves.give_up
    called = answers[:, PASS] * traits["calls_more"]
    answers[:, PASS] -= called
    answers += called[:, None] * moves.call
    is_timid = facts.masks[:, PASS] & (facts.score < _SURE_BAR)
    answers = _mixed(answers, moves.give_up, traits["passes_more"] * is_timid)
    bold = _mixed(moves.call, moves.bet_high, facts.pressure < 1)
    return _mixed(answers, bold, facts.overrated * traits["overrating"])


def _blind(traits: Array, moves: _Moves) -> Floats:
    passing, calling, low, high = traits["blind_weights"].T[:, :, None]
    answers = passing * moves.give_up + calling * moves.call
    answers += low * moves.bet_low + high * moves.bet_high
    return np.asarray(answers / answers.sum(axis=1, keepdims=True))


def _mixed(usual: Floats, other: Floats, chance: Floats | Bools) -> Floats:
    share = np.asarray(chance, np.float64)[:, None]
    return (1 - share) * usual + share * other
