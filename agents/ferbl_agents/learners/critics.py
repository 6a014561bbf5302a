"""What PPO's critic is told, and how its values become advantages and targets.

The default critic follows Q-boosting, the estimator of VRPO in Fan and Farina (2026), "GAE Falls
Short in Imperfect-Information Self-Play Reinforcement Learning": a critic that knows hidden cards
has a value for each action, and advantages come from a trace of Expected SARSA(lambda). Ours knows
them only as one of eight outcomes of the showdown, and values only the seat that is to act.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.learners.experience import LAST, Experience, next_with_same
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import NO_PAIR, Batch, Config, State, count, has, level_of
from ferbl_env.jit import inline, kernel
from ferbl_env.rules import PASS

# The best live rival's hand is graded by these quantiles of what so many rivals hold.
GRADES = (0.35, 0.65, 0.85)
NUM_GRADES = len(GRADES) + 1
NUM_OUTCOMES = 2 * NUM_GRADES


class Estimates(NamedTuple):
    advantages: Floats  # [n, A], each already weighted by its action's probability
    returns: Floats  # [n]: the critic's targets


def showdown_outcomes(batch: Batch, rows: Ints) -> Ints:
    """Return for each of `rows` whether the seat to act would win a showdown, and against what.

    Only the critic sees this. All cards are fixed before play, so a baseline that depends on them
    biases no policy gradient, and it takes most of the cards' variance out of the advantages.
    """
    out = np.empty(len(rows), np.int64)
    _write_outcomes(batch.config, batch.states, rows, out)
    return out


@kernel
def _write_outcomes(configs: Array, states: Array, rows: Ints, out: Ints) -> None:
    for index in range(len(rows)):
        out[index] = _outcome(configs[0], states[rows[index]])


@inline
def _outcome(config: Config, state: State) -> int:
    own, best, wins = level_of(config, state, state.actor), 0, True
    for rival in range(config.players):
        if rival != state.actor and has(state.live, rival):
            level = level_of(config, state, rival)
            best = max(best, level)
            wins &= own > level or (own == level and state.actor < rival)
    quantile, grade = config.below[NO_PAIR, best] ** (count(state.live) - 1), 0
    for bound in GRADES:
        grade += quantile >= bound
    return wins * NUM_GRADES + grade


def from_state_values(played: Experience, values: Floats, trace: float) -> Estimates:
    """Return generalised advantage estimates from `values` [n], for the actions that were taken.

    `trace` is the lambda of Schulman et al. (2016), "High-Dimensional Continuous Control Using
    Generalized Advantage Estimation". There is no discount.
    """
    errors = _summed_onward(_next_values(played, values) - values, played.following, trace)
    advantages = np.zeros(played.masks.shape)
    advantages[np.arange(len(values)), played.actions] = errors
    return Estimates(advantages, values + errors)


def from_action_values(played: Experience, values: Floats, rivals: Ints, trace: float) -> Estimates:
    """Return advantages for all actions from their `values` [n, A], as Expected SARSA(lambda) does.

    A step's target takes the next decision's mean value and not that of the action drawn, so the
    luck of a seat's own draws drops out. So does that of the other seats' draws, which is charged
    equally to their live `rivals` [n]. With a `trace` of one, wrong values bias nothing.
    """
    taken = np.arange(len(values)), played.actions
    means = np.einsum("na,na->n", played.probabilities, values)
    luck = values[taken] - means
    targets = _next_values(played, means) + _until_next_turn(played, luck / rivals)
    errors = _summed_onward(targets - values[taken], played.following, trace)
    advantages = played.probabilities * (values - means[:, None])
    advantages[taken] += errors
    return Estimates(advantages, values[taken] + errors)


def _next_values(played: Experience, values: Floats) -> Floats:
    return np.where(played.following == LAST, played.rewards, values[played.following])


def _until_next_turn(played: Experience, amounts: Floats) -> Floats:
    """Sum `amounts` [n] over the other seats' decisions up to a seat's next, unless it passed."""
    # The added zero is what the index LAST reads.
    onward = np.append(_summed_onward(amounts, next_with_same(played.deals), 1.0), 0)
    return np.asarray((onward[:-1] - amounts - onward[played.following]) * (played.actions != PASS))


def _summed_onward(amounts: Floats, following: Ints, factor: float) -> Floats:
    """Add to each of `amounts` [n] those `following` it, which count less and less by `factor`."""
    sums = amounts.astype(np.float64)
    _add_onward(sums, following, factor)
    return sums


@kernel
def _add_onward(sums: Floats, following: Ints, factor: float) -> None:
    for index in range(len(sums) - 1, -1, -1):
        if following[index] != LAST:
            sums[index] += factor * sums[following[index]]
