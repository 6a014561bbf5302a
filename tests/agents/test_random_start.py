import itertools

import numpy as np
import pytest

from ferbl_agents import exploit
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env import InputError, Rules

TINY = Rules.preset("heads-up", max_raise=1, max_raises=1, ranks=4)


def solved(rules, seed, iterations):
    solver = VectorCFR(rules, seed)
    for _ in range(iterations):
        solver.iterate()
    return solver


def test_a_seed_repeats_its_run_and_no_seed_starts_from_nothing():
    one, same, other = (solved(TINY, seed, 3).agent().late for seed in (0, 0, 1))
    assert (one == same).all()
    assert (one != other).any()
    assert not any(array.any() for array in VectorCFR(TINY).state().values())
    with pytest.raises(InputError, match="seed"):
        VectorCFR(TINY, -1)


def test_starts_differ_even_to_a_rival_who_sees_no_cards():
    rules = Rules(players=3, ante=1, max_raise=1, max_raises=2, ranks=4)
    chances = hand_classes(rules).hand_chances

    def frequencies(seed):
        state = VectorCFR(rules, seed).state()
        early = state["early_regrets"]
        start = TableAgent(rules, early, state["late_regrets"][len(early) :])
        late = range(start.tree.num_early, len(start.tree.decisions))
        return np.array([start.strategy(decision)[0] @ chances for decision in late])

    for one, other in itertools.combinations(map(frequencies, (None, 0, 1)), 2):
        assert np.abs(one - other).mean() > 0.2


def test_every_start_finds_the_one_value_of_a_two_seat_game():
    results = [exploit(solved(TINY, seed, 150).agent()) for seed in (None, 0, 1)]
    assert max(result.nash_conv for result in results) < 0.001
    assert np.ptp([result.values[0] for result in results]) < 0.001
