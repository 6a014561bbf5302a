import json

import numpy as np
import pytest

from ferbl_agents import expert, exploit, load
from ferbl_agents.entrants import resolve
from ferbl_agents.storage import container
from ferbl_env import InputError, Rules
from ferbl_env.core import Batch
from ferbl_experiments import tournament, train
from ferbl_experiments.tournaments import runner
from ferbl_experiments.training.assessment import Assessment

RULES = Rules.preset("czech", players=3)


@pytest.fixture
def only_the_first_generation(monkeypatch):
    """Play as release 0.2 did, until `undo` is called."""
    for generation in (2, 3):
        monkeypatch.delitem(expert.FOLDERS, generation)
    return monkeypatch


def test_results_say_which_generation_played(tmp_path):
    result = tournament(["expert", "tight"], RULES, episodes=100, out=tmp_path, histories=True)
    assert result.versions["expert"] == 3
    assert "expert=3" in (tmp_path / "results.csv").read_text()
    assert json.loads((tmp_path / "hands.jsonl").read_text().splitlines()[0])["versions"] == dict(
        result.versions
    )
    assert "expert" not in tournament(["expert-v1", "tight"], RULES, episodes=100).versions
    found = exploit("best=expert", RULES, method="sampled", samples=100)
    assert found.as_dict()["versions"]["expert"] == 3


def test_a_generation_that_a_game_lacks_is_refused():
    with pytest.raises(InputError, match=r"no expert-v2 for austrian.*newest is expert-v3"):
        load("expert-v2", Rules.preset("austrian", players=2))


def test_the_search_of_an_older_run_keeps_its_blueprint():
    rules = Rules.preset("austrian", players=3)
    tables = Batch.draw(rules, 50, np.random.default_rng(0))
    entrant = resolve("expert-search", rules)
    older, newest = (tables.ask(e.load(), tables.rows) for e in (entrant.pinned(2), entrant))
    np.testing.assert_allclose(older, tables.ask(load("expert-v2", rules), tables.rows), rtol=1e-12)
    assert np.abs(older - newest).max() > 0.01


def test_a_tournament_of_the_release_resumes_against_its_expert(
    only_the_first_generation, tmp_path
):
    asked = {"agents": ["expert", "tight"], "rules": RULES, "episodes": 40_000}
    whole, iterate = tournament(**asked), runner._TournamentRun.iterate

    def interrupted(run):
        if run._tally.shards:
            run.save()
            raise KeyboardInterrupt
        iterate(run)

    only_the_first_generation.setattr(runner._TournamentRun, "iterate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tournament(**asked, out=tmp_path)
    only_the_first_generation.undo()
    path, form = tmp_path / "tournament.safetensors", container.TOURNAMENT_CHECKPOINT
    stored = container.read(path, form)
    del stored.details["expert"]
    container.write(path, form, stored)

    resumed = tournament(**asked, out=tmp_path, resume=True)
    assert resumed == whole != tournament(**asked)
    assert resumed.versions["expert"] == 1


def test_a_training_run_of_the_release_resumes_against_its_expert(
    only_the_first_generation, tmp_path
):
    asked = {"rules": RULES, "opponents": ["expert"], "settings": {"tables": 64}}
    only_the_first_generation.setattr(
        "ferbl_experiments.training.runner.assess", lambda *_: Assessment({})
    )
    whole = train(**asked, out=tmp_path / "whole", steps=600)
    train(**asked, out=tmp_path / "run", steps=200)
    for generation in (2, 3):
        only_the_first_generation.setitem(
            expert.FOLDERS, generation, expert.FOLDER / f"v{generation}"
        )
    plan = json.loads((path := tmp_path / "run/run.json").read_text())
    del plan["expert"]
    path.write_text(json.dumps(plan))

    resumed = train(out=tmp_path / "run", steps=600, resume=True)
    assert resumed.as_dict()["versions"]["expert"] == 1
    for name, array in whole.agent.arrays().items():
        np.testing.assert_array_equal(resumed.agent.arrays()[name], array)


@pytest.mark.parametrize(
    ("rules", "generation"),
    [
        (Rules.preset("austrian", players=2), None),
        (Rules.preset("hungarian", players=3, deals=10), 2),
    ],
)
def test_a_search_whose_older_blueprint_is_gone_does_not_resume(rules, generation):
    with pytest.raises(InputError, match="has had a new blueprint since the run began"):
        resolve("expert-search", rules).pinned(generation)


def test_no_network_is_played_in_place_of_a_missing_newer_one(monkeypatch, tmp_path):
    monkeypatch.setitem(expert.FOLDERS, 3, tmp_path)
    with pytest.raises(InputError, match="there is no expert-v3"):
        load("expert-v3", "hungarian")
