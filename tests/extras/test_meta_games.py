"""Nash averaging and alpha-rank agree with OpenSpiel's."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.nash_averaging import nash_averaging
from open_spiel.python.egt import alpharank

from ferbl_agents.solvers.meta_games import POPULATION, alpha_rank, max_entropy_nash


def table(seed):
    """A random table, in which some agents appear twice."""
    rng = np.random.default_rng(seed)
    some = rng.integers(6, size=7)
    return rng.normal(size=(6, 6))[some][:, some] * (some[:, None] != some)


@pytest.mark.parametrize("seed", range(10))
def test_nash_averages(seed):
    payoffs = table(seed) - table(seed).T
    mixture, averages = nash_averaging(pyspiel.create_matrix_game(payoffs, -payoffs))
    ours = max_entropy_nash(payoffs)
    assert ours == pytest.approx(np.ravel(mixture), abs=2e-3)
    assert payoffs @ ours == pytest.approx(np.ravel(averages), abs=2e-3)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("alpha", [0.01, 0.1, 1])
def test_alpha_rank(seed, alpha):
    shares = alpharank.compute([table(seed)], m=POPULATION, alpha=alpha)[2]
    assert alpha_rank(table(seed), alpha) == pytest.approx(shares, abs=1e-7)
