"""What a release stored still opens. Never rewrite these samples; add new ones beside them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import load
from ferbl_agents.learners import LEARNERS
from ferbl_agents.storage import container
from ferbl_env import Game, Rules

SAMPLES = Path(__file__).parent / "samples" / "v1"
SECOND = SAMPLES.with_name("v2")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


def decisions(rules, episode):
    game = Game(rules, cards=episode["cards"])
    for action in episode["actions"]:
        yield game.observe(game.seat), game.mask()
        game.apply(action)


@pytest.mark.parametrize("episode", EXPECTED["observations"])
def test_observations_keep_their_layout(episode):
    seen = [observation for observation, _ in decisions(Rules(**episode["rules"]), episode)]
    for observation, entries in zip(seen, episode["nonzero"], strict=True):
        assert {str(i): observation[i] for i in np.flatnonzero(observation)} == pytest.approx(
            entries, abs=1e-6
        )


@pytest.mark.parametrize("spec", EXPECTED["agents"])
def test_agents_play_as_they_did(spec):
    agent = load(SAMPLES / spec)
    for episode in EXPECTED["agents"][spec]:
        observations, masks = map(np.array, zip(*decisions(agent.rules, episode), strict=True))
        np.testing.assert_allclose(
            agent.probabilities(observations, masks), episode["probabilities"], atol=1e-5
        )


@pytest.mark.parametrize("learner", LEARNERS)
def test_training_runs_resume(learner, tmp_path):
    shutil.copytree(SAMPLES / learner, tmp_path / "run")
    stored = ferbl(f"train {learner} --out {tmp_path}/run --resume --steps 1 --json").json["steps"]
    np.testing.assert_equal(load(tmp_path / "run").arrays(), load(SAMPLES / learner).arrays())
    further = ferbl(f"train {learner} --out {tmp_path}/run --resume --steps {stored + 1} --json")
    assert 1 < stored < further.json["steps"]


@pytest.mark.parametrize(("name", "method"), [("table", "exact"), ("buckets", "sampled")])
def test_solver_runs_resume(name, method, tmp_path):
    file = f"{name}.safetensors"
    shutil.copytree(SAMPLES / f"{file}.run", tmp_path / f"{file}.run")
    assert (
        ferbl(f"solve --out {tmp_path}/{file} --method {method} --resume --iterations 1").status
        == 0
    )
    np.testing.assert_equal(load(tmp_path / file).arrays(), load(SAMPLES / file).arrays())


def test_tournament_files_keep_their_fields(tmp_path):
    ferbl(f"tournament tight call --episodes 10 --out {tmp_path}")
    old, new = (
        json.loads((at / "results.json").read_text()) for at in (SAMPLES / "tournament", tmp_path)
    )
    assert old.keys() <= new.keys()
    assert old["agents"][0].keys() <= new["agents"][0].keys()
    old, new = (
        next(csv.reader((at / "results.csv").read_text().splitlines()))
        for at in (SAMPLES / "tournament", tmp_path)
    )
    assert old == new[: len(old)]


def test_a_packed_agent_holds_what_was_packed():
    np.testing.assert_equal(
        load(SECOND / "packed.safetensors").arrays(), load(SAMPLES / "table.safetensors").arrays()
    )


def test_a_tournaments_checkpoint_gives_its_results(tmp_path):
    shutil.copy(SECOND / "tournament/tournament.safetensors", tmp_path)
    line = f"tournament tight call --players 3 --episodes 60 --out {tmp_path} --resume --json"
    stored = json.loads((SECOND / "tournament/results.json").read_text())
    for old, new in zip(stored["agents"], ferbl(line).json["agents"], strict=True):
        assert (new["name"], new["ci95"]) == (old["name"], pytest.approx(old["ci95"]))


def test_a_tournaments_checkpoint_outlives_a_new_rule_option(tmp_path):
    stored = container.read(
        SECOND / "tournament/tournament.safetensors", container.TOURNAMENT_CHECKPOINT
    )
    del stored.details["plan"]["ties"]  # as if that option came later
    container.write(tmp_path / "tournament.safetensors", container.TOURNAMENT_CHECKPOINT, stored)
    line = f"tournament tight call --players 3 --episodes 60 --out {tmp_path} --resume"
    assert ferbl(line).status == 0
    assert "has ties='first'" in ferbl(f"{line} --set ties=split").err
