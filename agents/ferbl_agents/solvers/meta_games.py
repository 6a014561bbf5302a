"""Distributions over a population, from its table of payoffs [n, n]."""

import numpy as np
from scipy import linalg, optimize, special

from ferbl_env.arrays import Floats

ALPHA, POPULATION = 100.0, 50  # alpha-rank's selection intensity for a viso, and its population
_ROUNDING = 1e-9


def max_entropy_nash(payoffs: Floats) -> Floats:
    """Return the equilibrium of an antisymmetric game that has the most entropy.

    Payoffs against it are the Nash averages of Balduzzi et al. (2018), "Re-evaluating Evaluation".
    """
    scaled = payoffs / max(np.abs(payoffs).max(), _ROUNDING)
    mix = _widest_equilibrium(scaled)
    used = mix > -scaled @ mix
    equalities = np.vstack([scaled[used][:, used], np.ones(used.sum())])
    free = linalg.null_space(equalities, _ROUNDING)
    mix[~used] = 0
    if free.shape[1]:
        mix[used] = _most_even(mix[used], free, scaled[~used][:, used])
    return np.asarray(mix / mix.sum())


def _widest_equilibrium(payoffs: Floats) -> Floats:
    """Return an equilibrium in which each agent is either played or loses (Tucker, 1956)."""
    count = len(payoffs)
    none_gains = np.hstack([payoffs, np.zeros((count, 1))])
    by_a_gap = np.hstack([payoffs - np.eye(count), np.ones((count, 1))])
    gap = np.eye(count + 1)[-1]  # the last unknown, after the chances
    found = optimize.linprog(
        -gap, np.vstack([none_gains, by_a_gap]), np.zeros(2 * count), [1 - gap], [1]
    )
    assert found.x is not None, found.message
    return np.asarray(np.maximum(found.x[:-1], 0))


def _most_even(mix: Floats, free: Floats, losers: Floats) -> Floats:
    """Move `mix` along the directions `free` for more entropy, while none of `losers` gains."""

    def negative_entropy(step: Floats) -> tuple[float, Floats]:
        chances = np.maximum(mix + free @ step, 1e-300)
        return float(chances @ np.log(chances)), free.T @ np.log(chances)

    limits = np.vstack([np.eye(len(mix)), -losers])
    found = optimize.minimize(
        negative_entropy,
        np.zeros(free.shape[1]),
        jac=True,
        method="SLSQP",
        constraints=optimize.LinearConstraint(limits @ free, np.minimum(-limits @ mix, 0)),
        options={"ftol": 1e-14, "maxiter": 1000},
    )
    moved = mix + free @ found.x
    return np.asarray(np.maximum(moved, 0)) if (limits @ moved).min() > -1e-7 else mix


def alpha_rank(payoffs: Floats, alpha: float = ALPHA) -> Floats:
    """Return the share of time that one evolving population spends playing each agent.

    This is the single-population model of Omidshafiei et al. (2019), "Alpha-Rank: Multi-Agent
    Evaluation by Evolution", with local selection: a mutant's edge is its payoff against the
    resident, less the resident's against it.
    """
    edges = alpha * (payoffs.T - payoffs)  # [resident, mutant]
    # The chance that a mutant takes over is one over a geometric sum.
    log_moves = -special.logsumexp(-edges[..., None] * np.arange(POPULATION), axis=2)
    return _stationary(log_moves)


def _stationary(log_moves: Floats) -> Floats:
    """Solve a Markov chain as Grassmann, Taksar and Heyman (1985) do, with no subtraction.

    Logarithms keep the rare moves, on which the answer can rest, from rounding to zero.
    """
    for last in range(len(log_moves) - 1, 0, -1):
        log_moves[:last, last] -= special.logsumexp(log_moves[last, :last])
        detours = log_moves[:last, last, None] + log_moves[last, :last]
        log_moves[:last, :last] = np.logaddexp(log_moves[:last, :last], detours)
    logs = np.zeros(len(log_moves))
    for state in range(1, len(logs)):
        logs[state] = special.logsumexp(logs[:state] + log_moves[:state, state])
    return np.asarray(special.softmax(logs))
