"""The table of the betting, and the ways of stepping by it."""

import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ferbl_env import Rules, Tables, random_actions
from ferbl_env.core import Batch, make_streams
from ferbl_env.engine.automaton import MAX_NODES, automaton_of
from ferbl_env.engine.betting import OVER
from ferbl_env.engine.records import MARK_WORDS, configure
from release_record import digest_of_play
from sampling import random_rules

LARGEST = {"players": 8, "max_raises": 8, "max_raise": 16, "early_betting": "open", "face_up": True}
RECORD = Path(__file__).parents[1] / "samples" / "release-0.3" / "play.json"


@pytest.mark.parametrize(("players", "decisions"), [(4, 110), (8, 4188)])
def test_the_czech_betting_has_the_known_number_of_points(players, decisions):
    assert len(automaton_of(Rules(players=players)).nodes) - 1 == decisions


def test_the_largest_rules_fit():
    sizes = []
    for opening, raising in itertools.product(("check", "bet-or-pass"), ("last-caller", "anyone")):
        rules = Rules(**LARGEST, raising=raising, opening=opening, all_check="carry")
        sizes.append(len(nodes := automaton_of(rules).nodes[1:]))
        assert ((nodes["phase"] == OVER) == (nodes["moves"] == 0)).all()
        assert configure(rules)["mark_words"] <= MARK_WORDS
    assert 0.7 * MAX_NODES < max(sizes) < MAX_NODES


@pytest.mark.parametrize("played", json.loads(RECORD.read_text()), ids=lambda each: each["digest"])
def test_a_seed_gives_the_very_arrays_that_it_gave_in_the_release(played):
    assert digest_of_play(Rules(**played["rules"])) == played["digest"]


@pytest.mark.parametrize("seed", range(12))
def test_tables_step_as_single_ones_do_and_are_stored_whole(seed):
    rules, rng = random_rules(random.Random(seed)), np.random.default_rng(seed)
    tables, batch = Tables(rules, 150, seed), Batch.start(rules, make_streams(seed, 150))
    step = tables.reset()
    for turn in range(30):
        actions = random_actions(step.mask, rng)
        step, (rewards, over) = tables.step(actions), batch.act(batch.rows, actions)
        if turn % 7 == 0:
            stored, batch = batch.stored(), Batch.start(rules, make_streams(0, 150))
            batch.restore(stored)
        batch.deal(np.flatnonzero(over))
        np.testing.assert_equal(
            step[:4], (*batch.observe(batch.rows), batch.seats(batch.rows), rewards)
        )


def test_stepping_keeps_within_its_arrays(tmp_path):
    code = """
import numpy as np, ferbl_env
tables, rng = ferbl_env.Tables("austrian", 100, seed=0), np.random.default_rng(0)
step = tables.reset()
for _ in range(200):
    step = tables.step(ferbl_env.random_actions(step.mask, rng))
"""
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
