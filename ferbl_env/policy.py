"""The contract of an agent, and drawing actions from what it answers."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.engine import sampling
from ferbl_env.errors import InputError, brief, describe_error
from ferbl_env.rules import Rules, check_playable

_FAULTS = {
    sampling.NOT_FINITE: "are not finite",
    sampling.NEGATIVE: "are negative",
    sampling.ILLEGAL: "favour an illegal action",
    sampling.WRONG_SUM: "do not sum to one",
}


@runtime_checkable
class Agent(Protocol):
    """An agent is anything that gives action probabilities for a batch of observations."""

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        """Return the chance of each action, `[B, A]`. Rows sum to one, and illegal actions get 0.

        Args:
            observations: What the seat to act sees at each of `B` decisions, `[B, D]` float32.
            masks: The legal actions at those decisions, `[B, A]` bool.
        """
        ...


def check_own_rules(agent: object, rules: Rules) -> None:
    """Refuse an agent whose attribute `rules` is another game."""
    if isinstance(made_for := getattr(agent, "rules", None), Rules):
        check_playable(type(agent).__name__, made_for, rules)


def ask(agent: Agent, observations: Floats, masks: Bools, describe: Callable[[int], str]) -> Floats:
    """Return the agent's probabilities [B, A], checked and normalised.

    `describe` puts the information set of a row into words, for the message about a bad answer.
    """
    whose = f"the probabilities of {type(agent).__name__}"
    try:
        answer = agent.probabilities(observations, masks.copy())
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"asking for {whose} raised {describe_error(error)}") from error
    try:
        probabilities = np.array(answer, np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{whose} must be numbers: {brief(answer)}") from None
    if probabilities.shape != masks.shape:
        raise InputError(f"{whose} must have the shape {masks.shape}, not {probabilities.shape}")
    row, fault = sampling.normalise(probabilities, masks)
    if fault != sampling.SOUND:
        given = ", ".join(f"{chance:.6g}" for chance in probabilities[row])
        raise InputError(
            f"{whose} {_FAULTS[fault]} for {describe(row)}: [{given}], "
            f"where the legal actions are {np.flatnonzero(masks[row]).tolist()}"
        )
    return probabilities


def checked_weights(weights: Any, count: int) -> Floats:
    """Return one weight for each of `count` agents, scaled to sum to one."""
    try:
        checked = np.array(weights, np.float64, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"weights must be numbers, not {brief(weights)}") from None
    if checked.shape != (count,) or not count:
        raise InputError(f"give one weight for each agent, not {checked.size} for {count}")
    if not (np.isfinite(checked).all() and checked.min() >= 0 and checked.any()):
        raise InputError(
            f"weights must be finite, not negative and not all zero: {brief(checked.tolist())}"
        )
    checked /= checked.max()  # or their sum could overflow
    return np.asarray(checked / checked.sum())


def pick_actions(probabilities: Floats, draws: Floats) -> Ints:
    """Return an action [B] from each valid row of `probabilities` [B, A], by uniform `draws`."""
    actions = np.empty(len(probabilities), np.int64)
    sampling.pick_weighted(np.ascontiguousarray(probabilities, np.float64), draws, actions)
    return actions


def draw_actions(probabilities: Floats, rng: np.random.Generator) -> Ints:
    return pick_actions(probabilities, rng.random(len(probabilities)))


def random_actions(masks: Bools, rng: np.random.Generator) -> Ints:
    """Return one legal action for each row, `[B]`. All legal actions are equally likely.

    Args:
        masks: The legal actions, `[B, A]`.
        rng: The numpy generator to draw from.
    """
    masks = np.require(masks, np.bool_, ["C", "W"])
    if masks.ndim != 2:
        raise InputError(f"masks must have the shape (B, A), not {masks.shape}")
    actions, scratch = (np.empty(size, np.int64) for size in masks.shape)
    if not sampling.pick_legal(masks, rng.random(len(actions)), scratch, actions):
        raise InputError("every mask must allow at least one action")
    return actions


class RandomAgent:
    """Plays each legal action with equal probability."""

    plays_by_strength = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        legal = np.asarray(masks, np.float64)
        return legal / (legal @ np.ones(legal.shape[1]))[:, None]
