import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ferbl_agents import exploit, load, solve
from ferbl_agents.evaluation import costs
from ferbl_agents.policies.abstraction import FULL, bucket_keys
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_env import InputError, Rules, Tables
from players import Opaque
from strength import least_winnings, passing_rates

TINY = Rules.preset("heads-up", max_raise=1, max_raises=1, ranks=4)


def test_the_known_value_of_heads_up():
    solution = solve("heads-up", target=0.01)
    assert solution.exact
    assert solution.nash_conv <= 0.01
    assert solution.values[0] == pytest.approx(0.1680, abs=0.002)


def test_the_known_equilibrium_of_czech_at_three_seats():
    solution = solve(Rules(players=3), target=0.001)
    assert solution.values == pytest.approx([0, -0.091, 0.091], abs=0.001)
    assert solution.nash_conv == pytest.approx(
        exploit(Opaque(solution.agent), solution.rules).nash_conv, abs=1e-9
    )


@pytest.mark.parametrize("ranks", [3, 5])
def test_three_seats_with_split_and_carried_pots(ranks):
    rules = Rules(
        players=3, ante=1, max_raise=1, max_raises=1, ties="split", short_entry="carry", ranks=ranks
    )
    assert solve(rules, target=0.002, iterations=1000).reached_target


def test_the_stored_strategy_is_the_one_that_was_measured(tmp_path):
    out = tmp_path / "tiny.safetensors"
    solution = solve(TINY, out=out, target=0.001)
    assert exploit(Opaque(load(out)), TINY).gains == pytest.approx(solution.gains, abs=1e-12)
    logged = EventAccumulator(f"{out}.run").Reload().Scalars("nash_conv")
    assert [event.value for event in logged] == pytest.approx(
        [m.nash_conv for m in solution.history]
    )
    with pytest.raises(InputError, match="exists already"):
        solve(TINY, out=out)
    with pytest.raises(InputError, match="has ante=1, not 2"):
        solve(TINY.replace(ante=2), out=out, resume=True)


def test_a_resumed_run_keeps_its_setup_and_outlives_a_replacement_that_fails(tmp_path, monkeypatch):
    out = tmp_path / "tiny"
    assert solve(TINY, out=out, target=1e-5, iterations=20).reached_target is False
    with pytest.raises(InputError, match="has seed=0, not 1"):
        solve(out=out, resume=True, seed=1)
    resumed = solve(out=out, resume=True)
    assert (resumed.rules, resumed.target, resumed.reached_target) == (TINY, 1e-5, True)

    monkeypatch.setattr(VectorCFR, "iterate", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        solve(TINY.replace(ante=7), out=out, overwrite=True)
    assert solve(out=out, resume=True) == resumed


def test_a_match_that_carries_pots_is_solved_as_a_whole():
    rules = TINY.replace(deals=3, all_check="carry", ranks=3)
    solution = solve(rules, target=0.005)
    assert (solution.agent.rules, solution.exact, solution.reached_target) == (rules, True, True)
    assert exploit(Opaque(solution.agent), rules).gains == pytest.approx(solution.gains, abs=1e-9)


def test_monte_carlo_cfr_nears_an_equilibrium_at_three_seats():
    rules = Rules(players=3, ante=1, max_raise=1, max_raises=2)
    solver = MonteCarloCFR(rules, seed=0, rows=100_000)
    for _ in range(8):
        solver.iterate()
    assert exploit(solver.agent()).nash_conv < 0.05 < exploit("equity", rules).nash_conv / 4


def test_the_monte_carlo_average_ignores_how_the_others_play():
    rules = Rules(players=3)
    solver, tables = MonteCarloCFR(rules, seed=0, rows=100_000), Tables(rules, 5000, seed=0)
    for _ in range(4):
        solver.iterate()
    state = solver.state()

    def weight(step):
        keys = bucket_keys(rules, step.observation, step.mask)[0][:, FULL]
        return state["average"][np.isin(state["keys"], keys)].sum()

    first = tables.reset()
    assert solver.agent().probabilities(*first[:2])[:, 1].mean() < 0.25
    # The first seat seldom enters, yet the decision after it keeps the weight of fixed play.
    assert weight(tables.step(np.ones(5000, int))) / weight(first) == pytest.approx(4 / 7, abs=0.01)


@pytest.mark.parametrize(
    "rules",
    [Rules.preset("austrian", players=8), Rules.preset("heads-up", max_raise=16, max_raises=8)],
)
def test_games_beyond_the_exact_method_get_monte_carlo_cfr(rules, monkeypatch):
    monkeypatch.setattr(costs, "DEFAULT_SECONDS", 0.2)  # no figure of the measurement is read
    solution = solve(rules, iterations=2, target=1000)
    assert solution.reached_target is None
    assert (solution.method, solution.exact) == ("Monte Carlo CFR", False)
    # Two iterations reach few buckets here, so strength is tested on a smaller game.
    assert solution.iterations == 2
    assert len(solution.agent.keys) > 0


def test_monte_carlo_cfr_learns_a_game_with_face_up_cards():
    rules = Rules.preset("austrian", players=2, max_raise=1, max_raises=1)
    solver = MonteCarloCFR(rules, seed=0, rows=500_000)
    for _ in range(4):
        solver.iterate()
    with_best, with_worst = passing_rates(solver.agent(), rules)
    assert with_best < 0.02
    assert with_worst > 0.95
    # The agent falls back on `equity`, so only what it has learnt can beat that.
    for rival in ("equity", "tight", "raise"):
        assert least_winnings(solver.agent(), rival, rules) > 0.02


def test_monte_carlo_cfr_learns_a_game_that_carries_pots():
    rules = Rules.preset("hungarian", players=2, deals=3, max_raise=1, max_raises=1, ante=1)
    solver = MonteCarloCFR(rules, seed=0, rows=500_000)
    for _ in range(3):
        solver.iterate()
    with_best, with_worst = passing_rates(solver.agent(), rules)
    assert with_best < 0.02
    assert with_worst > 0.95
    for rival in ("equity", "tight", "raise"):  # it has met none of them
        assert least_winnings(solver.agent(), rival, rules) > 0.15


def test_a_full_table_of_buckets_stops_growing():
    solver = MonteCarloCFR(Rules(), seed=0, rows=50)
    solver.iterate()
    assert len(solver.state()["keys"]) == 50


def test_a_match_that_carries_no_pot_is_solved_as_its_one_deal_is():
    deal = Rules.preset("heads-up", ranks=3)
    assert not deal.can_carry
    single, match = (solve(rules, iterations=20) for rules in (deal, deal.replace(deals=2)))
    assert match.nash_conv == pytest.approx(single.nash_conv, abs=1e-3)
