import json
from pathlib import Path

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import exploit
from ferbl_agents.expert import file_of
from ferbl_experiments import benchmark
from ferbl_experiments.tournaments import benchmark as suite

SAMPLE = Path(__file__).parents[1] / "samples/v2/scorecard.json"


def test_the_suite_is_what_its_version_was():
    """A change that moves these figures needs a new SUITE_VERSION, and a new sample."""
    stored = json.loads(SAMPLE.read_text())
    now = ferbl("benchmark equity --rules heads-up --out card --json").json
    assert now == json.loads(Path("card/scorecard.json").read_text())
    assert (now.keys(), now["suite_version"]) == (stored.keys(), stored["suite_version"])
    (old,), (new,) = stored["games"], now["games"]
    assert (new["exact"], new["nash_conv"]) == (True, pytest.approx(old["nash_conv"]))
    for opponent, figure in old["against"].items():
        assert new["against"][opponent]["mean"] == pytest.approx(figure["mean"], abs=1e-4)
    tables = (["equity", "tight"], ["tight", "equity"])
    exact = np.mean([exploit(table, "heads-up").values[seat] for seat, table in enumerate(tables)])
    low, high = new["against"]["tight"]["ci95"]
    assert abs((low + high) / 2 - exact) < high - low
    assert "exists already" in ferbl("benchmark equity --rules heads-up --out card").err


@pytest.fixture
def _few_deals(monkeypatch):
    monkeypatch.setattr(suite, "DEALS", 400)
    monkeypatch.setattr(suite, "RESPONSE_DEALS", 4000)


@pytest.mark.usefixtures("_few_deals")
def test_a_stored_agent_is_scored_in_its_own_game():
    printed = ferbl(f"benchmark {file_of('czech-4')}").out
    assert ("czech-4: NashConv at least" in printed, "heads-up" in printed) == (True, False)
    assert "can be far below NashConv" in printed


@pytest.mark.usefixtures("_few_deals")
def test_a_bot_that_makes_faults_gets_no_nash_conv():
    class Broken:
        def act(self, view):
            return None

    (score,) = benchmark(Broken(), ["czech-4"]).games
    assert (score.nash_conv, score.faults > 0, list(score.against)) == (
        None,
        True,
        [*suite.OPPONENTS],
    )
