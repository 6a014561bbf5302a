"""Runs that release 0.3 began, and that SIGTERM stopped, go on to their end.

The samples name their inputs by relative paths, so each test works in a copy of their folder.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from commands import ferbl
from ferbl_agents import Mixture, load, solve
from ferbl_env import InputError, Rules
from ferbl_env.core import Batch, make_streams
from ferbl_experiments import tournament, train

RUNS = Path(__file__).parent / "samples" / "release-0.3" / "runs"
# What the release got when it finished the tournaments, each of which lacks its last two blocks.
FINISHED = json.loads((RUNS / "finished.json").read_text())
TOURNAMENTS = {
    "tournament": "expert inputs/bot.py:Cautious ppo tight --rules heads-up --seed 5",
    "competition": "entries",
}
LEARNERS = {
    "ppo": "ppo",
    "ppo-opponents": "ppo",
    "deep-cfr": "deep-cfr",
    "imitator": "inputs/learner.py:Imitator",
}
# The type and the first byte of each field that the release's tables share with today's.
RELEASED_TABLE = np.dtype(
    {
        "stream": ("u8", 0),
        "pot": ("i4", 40),
        "carried": ("i4", 44),
        "legal": ("i4", 52),
        "deal": ("i2", 60),
        "stake": ("i2", 62),
        "live": ("i2", 64),
        "drawn": ("i2", 66),
        "decisions": ("i2", 70),
        "phase": ("i1", 73),
        "actor": ("i1", 75),
        "bets": ("i1", 76),
        "paid": ("(8,)i2", 80),
        "cards": ("(8,4)i1", 112),
        "up": ("(8,2)i1", 144),
        "actions": ("(144,)i1", 192),
    }
)


class Caller:
    def act(self, view):
        return 1 if 1 in view.legal_actions else view.legal_actions[0]


def objects():
    mixture = Mixture(["tight", "call"], [0.5, 0.5], "heads-up")
    return {"caller": Caller(), "network": load("ppo"), "mixture": mixture}


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RUNS, tmp_path / "runs"))


def contents(path):
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["ferbl"])
    return header, safetensors.numpy.load_file(path)


def assert_same_tables(rules, old, new):
    """The tables that `new` holds are rebuilt to what the release wrote out in `old`."""
    released = old.view(RELEASED_TABLE)
    tables = Batch.start(rules, make_streams(0, len(released)))
    tables.restore(new)
    for name in RELEASED_TABLE.names:
        np.testing.assert_array_equal(tables.states[name], released[name], name)


def assert_taken_up_whole(checkpoint):
    """A checkpoint that was read and written again still has every array of the release's."""
    (header, old), new = contents(RUNS / checkpoint), contents(checkpoint)[1]
    if "tables/states" in old:
        assert_same_tables(Rules(**header["rules"]), old.pop("tables/states"), new["tables/states"])
    np.testing.assert_equal({name: new.get(name) for name in old}, old)


@pytest.mark.parametrize("run", LEARNERS)
def test_training_goes_on(run):
    line = f"train {LEARNERS[run]} --out {run} --resume --json --steps"
    stored = ferbl(f"{line} 1").json
    assert_taken_up_whole(f"{run}/checkpoint.safetensors")
    settings = json.loads((RUNS / run / "run.json").read_text())["settings"]
    assert {name: stored["settings"][name] for name in settings} == settings
    assert 1 < stored["steps"] < ferbl(f"{line} {stored['steps'] + 1}").json["steps"]


def test_training_goes_on_against_the_same_objects():
    opponents = list(objects().values())
    with pytest.raises(InputError):
        train("ppo", out="ppo-objects", resume=True, steps=1, opponents=[*opponents[:2], Caller()])
    assert train("ppo", out="ppo-objects", resume=True, steps=500, opponents=opponents).steps >= 500


def test_vector_cfr_goes_on_to_its_target():
    assert solve(out="vector.safetensors", resume=True, iterations=1).iterations == 10
    assert_taken_up_whole("vector.safetensors.run/checkpoint.safetensors")
    shutil.rmtree("vector.safetensors.run")
    shutil.copytree(RUNS / "vector.safetensors.run", "again.run")
    solution = solve(out="again", resume=True)
    assert solution.nash_conv <= solution.target == 0.001


def test_monte_carlo_cfr_goes_on():
    assert solve(out="sampled.safetensors", resume=True, iterations=1).iterations == 1
    assert_taken_up_whole("sampled.safetensors.run/checkpoint.safetensors")
    solution = solve(out="sampled.safetensors", resume=True, iterations=2)
    assert (solution.iterations, solution.seed) == (2, 4)


def test_a_stopped_replacement_goes_on_and_takes_the_old_runs_place():
    assert load("replaced.safetensors").rules.ante == 1
    assert solve(out="replaced.safetensors", resume=True, iterations=9).iterations == 9
    assert load("replaced.safetensors").rules.ante == 2
    assert not list(Path("replaced.safetensors.run").glob(".replacement*"))


def mark_first_agent(run):
    """Put faults among the stored shards, which would vanish if those were played again."""
    header, arrays = contents(path := f"{run}/tournament.safetensors")
    header["details"]["faults"][0] |= {"count": 7, "first": "a mark"}
    safetensors.numpy.save_file(arrays, path, {"ferbl": json.dumps(header)})


def assert_finished(run):
    result, finished = json.loads(Path(run, "results.json").read_text()), FINISHED[run]
    assert result["episodes"] == finished["episodes"]
    assert result["pilot_deals"] == finished["pilot_deals"]
    assert sum(agent["faults"] for agent in result["agents"]) == 7
    assert {agent["name"] for agent in result["agents"]} == set(finished["agents"])
    for agent in result["agents"]:
        expected = finished["agents"][agent["name"]]
        assert agent["deals"] == expected["deals"]
        # Two blocks in more than a thousand move a figure by less than this, whatever their cards.
        assert agent["raw"]["ci95"] == pytest.approx(expected["ci95"], abs=0.01)


def resume_line(run):
    episodes = FINISHED[run]["episodes"]
    return f"tournament {TOURNAMENTS[run]} --episodes {episodes} --out {run} --resume"


@pytest.mark.parametrize("run", TOURNAMENTS)
def test_a_tournament_goes_on_from_its_last_shard(run):
    mark_first_agent(run)
    outcome = ferbl(resume_line(run))
    assert outcome.status == 0, outcome.err
    assert_finished(run)


@pytest.mark.filterwarnings("ignore:first fault")
def test_a_tournament_goes_on_with_the_same_objects():
    mark_first_agent(run := "tournament-objects")
    episodes = FINISHED[run]["episodes"]
    tournament(objects(), "heads-up", episodes=episodes, seed=6, out=run, resume=True)
    assert_finished(run)


@pytest.mark.parametrize(
    "line", [resume_line("tournament"), "train ppo --out ppo-opponents --resume --steps 1"]
)
def test_a_bots_changed_module_is_still_noticed(line):
    Path("inputs/limits.py").write_text("MOST = 2\n")
    outcome = ferbl(line)
    assert (outcome.status, "limits.py" in outcome.err) == (2, True)
