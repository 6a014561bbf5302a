"""Restricted Nash responses."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import Mixture, exploit, load, solve, values
from ferbl_agents.solvers.restricted import RestrictedCFR
from ferbl_env import InputError, Rules

SMALL = Rules.preset("heads-up", ranks=4, suits=3, max_raise=1, max_raises=2)
FLAGS = "--rules heads-up --set ranks=4 --set suits=3 --set max_raise=1 --set max_raises=2"
SAMPLE = Path(__file__).parents[1] / "samples" / "v4" / "restricted.safetensors.run"


@pytest.mark.parametrize("belief", [0.2, 0.7])
def test_neither_side_of_the_restricted_game_can_gain(belief):
    solver = RestrictedCFR(SMALL, load("loose", SMALL), belief)
    for _ in range(400):
        solver.iterate()
    response, free = solver.response.agent(), solver.free.agent()
    rival = Mixture(["loose", free], [belief, 1 - belief], SMALL)
    for seat in range(2):
        order = slice(None, None, 1 - 2 * seat)
        assert exploit([response, rival][order], SMALL).gains[seat] < 2e-3
        assert exploit([response, free][order], SMALL).gains[1 - seat] < 2e-3


@pytest.mark.parametrize(
    ("rules", "slack"),
    [
        (SMALL, 2e-3),
        (Rules(players=3, ranks=4, suits=3, max_raise=1, max_raises=1, ante=1), 2e-3),
        (Rules.preset("hungarian", players=2, ranks=4, suits=3, max_raise=1, max_raises=1), 5e-3),
        (Rules(players=4, ranks=6, max_raise=1, max_raises=1), 0.03),
    ],
    ids=str,
)
def test_belief_leads_from_an_equilibrium_to_a_best_response(rules, slack):
    none, some, full = (
        solve(rules, against="loose", belief=p, iterations=100) for p in (0, 0.3, 1)
    )
    won = [each.restriction.winnings for each in (none, some, full)]
    assert won[0] + slack < won[1] < won[2] + slack
    assert none.nash_conv < min(some.nash_conv, 3 * slack) <= some.nash_conv < full.nash_conv
    assert won[2] == pytest.approx(exploit("loose", rules).nash_conv / rules.players, abs=slack)
    seats, deals = range(rules.players), None if some.exact else 100_000
    tables = ([some.agent if seat == own else "loose" for seat in seats] for own in seats)
    alone = [values(table, rules, deals=deals)[own] for own, table in enumerate(tables)]
    assert won[1] == pytest.approx(np.mean(alone), abs=1e-6 if some.exact else slack)


def test_crowded_pots_can_go_by_level():
    rules = Rules(players=4, ranks=6, max_raise=1, max_raises=1)
    solver = RestrictedCFR(rules, load("population-1", rules), 1.0, most_by_class=2)
    for _ in range(20):
        solver.iterate()
    table = [solver.response.agent(), *["population-1"] * 3]
    responding, usual = (values(each, rules, deals=20_000) for each in (table, "population-1"))
    assert responding.ci95[0][0] > usual.ci95[0][1]


def test_a_run_resumes_with_its_own_agent_and_belief(tmp_path):
    line = f"solve --out {tmp_path}/parts"
    assert ferbl(f"{line} {FLAGS} --against tight --belief 0.4 --iterations 5").status == 0
    for flags, cause in (("--belief 0.5", "belief=0.4"), ("--against loose", "has changed")):
        assert cause in ferbl(f"{line} --resume {flags}").err
    resumed = ferbl(f"{line} --resume --iterations 12")
    whole = solve(SMALL, against="tight", belief=0.4, iterations=12)
    np.testing.assert_equal(load(tmp_path / "parts").arrays(), whole.agent.arrays())
    assert str(whole.restriction) in resumed.out
    assert whole.as_dict()["restriction"]["against"] == "tight"


def test_a_stored_run_goes_on(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "agent.run")
    solution = solve(out=tmp_path / "agent", resume=True, iterations=50)
    whole = solve(solution.rules, against="tight", belief=0.5, iterations=50)
    assert solution.restriction.winnings == pytest.approx(whole.restriction.winnings, abs=1e-3)


def test_an_object_must_be_given_again(tmp_path):
    solve(SMALL, against=load("tight", SMALL), belief=1, iterations=1, out=tmp_path / "agent")
    with pytest.raises(InputError, match="resume it from Python"):
        solve(out=tmp_path / "agent", resume=True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--against tight", "go together"),
        ("--belief 0.5", "go together"),
        *((f"--against tight --belief {p}", "from 0 to 1") for p in ("1.5", "-0.1", "nan")),
        ("--against adaptive --belief 0.5", "adaptive is a bot"),
        ("--against population-9999 --belief 0.5", "members are 0 to"),
        ("--against tight --belief 0.5 --target 0.01", "takes no target"),
        ("--against tight --belief 0.5 --rules austrian", "needs vector CFR"),
        ("--against tight --belief 0.5 --method sampled", "needs vector CFR"),
    ],
)
def test_bad_input(flags, cause, tmp_path):
    outcome = ferbl(f"solve --out {tmp_path}/agent {flags}")
    assert (outcome.status, cause in outcome.err, outcome.err.count("\n")) == (2, True, 1)
    assert not list(tmp_path.iterdir())
