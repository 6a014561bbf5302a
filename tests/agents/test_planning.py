"""The response that the method `search` plans from values for every hand at once."""

import numpy as np
import pytest

from ferbl_agents import exploit, load, solve
from ferbl_agents.evaluation.methods import search
from ferbl_agents.evaluation.methods.pace import Pace
from ferbl_agents.evaluation.methods.planning.match import Planning
from ferbl_agents.evaluation.methods.planning.plan import Planned
from ferbl_agents.evaluation.methods.planning.responder import Askers
from ferbl_agents.evaluation.request import Request
from ferbl_agents.evaluation.seating import Seating
from ferbl_agents.progress import silent
from ferbl_agents.ranges.stages import kinds_stage, late_stage
from ferbl_env import CALL, Rules, observation_layout
from ferbl_env.core import FACE_UP
from measuring import measured
from players import Opaque, last_round_decisions, untrained_range_network

SMALL = {"max_raise": 1, "max_raises": 1}


def planned_gains(agents, rules, seconds, episodes):
    """Return what the plans alone gain in real play, and the leaks that they found."""
    request, rng = Request(rules, agents, 0), np.random.default_rng(0)
    planning = Planning(request, seconds, rng)
    plans = planning.plans(silent, lambda: False)
    responses = {seat: Planned(rules, agent, plans[seat]) for seat, agent in enumerate(agents)}
    return request.seating.score(responses, episodes, rng)[1], planning.leaks.costliest()


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        (Rules.preset("heads-up", ties="split", **SMALL), ["tight", "bluffer"]),
        (Rules.preset("czech", players=3, ante=1, **SMALL), ["loose", "equity", "tight"]),
        (Rules.preset("hungarian", players=2, deals=3, **SMALL), ["equity", "tight"]),
        (Rules.preset("heads-up", deals=3, **SMALL), ["tight", "loose"]),
    ],
    ids=str,
)
def test_without_face_up_cards_a_plan_gains_what_the_best_response_does(rules, names):
    agents = [load(name, rules) for name in names]
    exact = exploit(agents, rules, method="exact")
    gains, _ = planned_gains(agents, rules, 6, 60_000 // rules.deals)
    assert exact.nash_conv > 8 * gains.margins[-1]
    for found, margin, truth in zip(gains.mean, gains.margins, exact.gains, strict=False):
        assert 0.93 * truth - 1.5 * margin < found < truth + 1.5 * margin


def test_a_long_match_is_played_by_the_plan_for_its_last_deals():
    rules = Rules.preset("hungarian", players=2, deals=8, ranks=5, **SMALL)
    agents = [load(name, rules) for name in ("tight", "loose")]
    truth, (gains, _) = exploit(agents, rules).nash_conv, planned_gains(agents, rules, 4, 4000)
    assert 0.75 * truth < gains.mean[-1] < truth


def test_a_plan_names_the_leaks_that_the_exact_method_does():
    rules = Rules.preset("heads-up", **SMALL)
    agents = [load("tight", rules)] * 2
    exact, found = exploit(agents, rules).leaks, planned_gains(agents, rules, 1, 100)[1]
    for ours, true in zip(found[:3], exact[:3], strict=True):
        assert (ours.history, ours.plays, ours.better) == (true.history, true.plays, true.better)
        assert ours.cost == pytest.approx(true.cost, rel=0.03)


def test_the_search_finds_most_of_the_truth_against_a_strong_agent():
    """Most of what this agent loses, it loses before the first bet of the last round."""
    rules = Rules.preset("hungarian", players=2, ranks=5, **SMALL)
    agent = solve(rules, iterations=12).agent
    truth = exploit(agent, method="exact").nash_conv
    assert truth < 0.1
    assert 0.7 * truth < measured(agent, rules, 8, method="search").nash_conv <= truth


class Telltale:
    """Calls every bet and makes none, but passes wherever the first position shows a pair."""

    ignores_draw_order = True

    def __init__(self, rules):
        self._at = observation_layout(rules).face_up.start

    def probabilities(self, observations, masks):
        shown = observations[:, self._at :][:, :32].reshape(-1, 8, 4).sum(axis=2).max(axis=1)
        chances = masks * 1.0
        chances[masks[:, CALL]] = np.eye(masks.shape[1])[CALL]
        chances[masks[:, 0] & (shown == 2)] = np.eye(masks.shape[1])[0]
        return chances / chances.sum(axis=1, keepdims=True)


def test_the_search_chooses_its_face_up_cards_and_its_early_bets():
    rules = Rules.preset("austrian", players=2, ranks=4, **SMALL)
    truth = exploit(Telltale(rules), rules, method="exact").nash_conv
    result = measured(Telltale(rules), rules, 6, method="search")
    assert 0.8 * truth < np.mean(result.nash_conv_ci95)
    assert result.nash_conv <= truth
    assert any(leak.history == "at the start of the deal" for leak in result.leaks)


def test_a_plan_that_counts_on_searches_too_large_to_make_is_dropped():
    rules = Rules(players=8, max_raise=16, max_raises=8, raising="anyone", face_up=True)
    agents = [load("tight", rules)] * 8
    given = Request(rules, agents, 0), {}, Pace(2e-5, 1e-5), 8, np.random.default_rng(0)
    assert planned_gains(agents, rules, 2, 2000)[0].mean[-1] < 0
    assert search._planned(*given) == ({}, ())


def test_a_plan_shows_the_pair_that_the_rival_fears():
    rules = Rules.preset("austrian", players=2, ranks=4, early_betting="none", **SMALL)
    agents, rng = [Telltale(rules)] * 2, np.random.default_rng(0)
    planning = Planning(Request(rules, agents, 0), 2, rng)
    response = Planned(rules, agents[0], planning.plans(silent, lambda: False)[0])
    tables = Seating(rules, agents).new_tables(2000, rng)
    assert (tables.phases == FACE_UP).all()
    ranks = np.sort(tables.cards[:, 0] // 4)
    has_pair = (np.diff(ranks) == 0).any(axis=1)
    tables.act(tables.rows, tables.ask(response, tables.rows).argmax(axis=1))
    shows_pair = np.ptp(tables.face_up[:, 0] // 4, axis=1) == 0
    is_weak = tables.levels[:, 0] <= np.quantile(tables.levels[:, 0], 0.3)
    assert shows_pair[has_pair & is_weak].mean() > 0.9


@pytest.mark.parametrize("preset", ["austrian", "hungarian"])
def test_a_network_gives_the_answers_at_once_that_it_gives_hand_by_hand(preset):
    rules = Rules.preset(preset, players=3)
    agent, tables = untrained_range_network(rules), last_round_decisions(rules, 4)
    stage = late_stage(rules) if rules.face_up else kinds_stage(rules)
    at_once, each = (Askers([a] * 3).policies(stage, tables) for a in (agent, Opaque(agent)))
    agree = np.abs(at_once - each).max(axis=1) < 1e-4
    assert agree.sum(axis=1).min() >= (26 * 25 // 2 if rules.face_up else stage.width)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=8, max_raise=16, max_raises=8, raising="anyone", face_up=True, ties="split"),
        Rules(players=2, ranks=2, opening="bet-or-pass", deals=300, short_entry="carry"),
        Rules.preset("hungarian", players=3, suits=2, face_up=True, early_betting="none"),
        Rules(players=3, entry="none", ranks=3),
    ],
    ids=str,
)
def test_a_plan_is_made_and_played_under_any_rules(rules):
    agents = [load("tight", rules)] * rules.players
    seconds = min(0.1 * rules.players**2, 2)
    gains, leaks = planned_gains(agents, rules, seconds, max(3000 // rules.deals, 10))
    assert gains.margins[-1] > 0  # it plays otherwise than its base, and legally
    assert np.isfinite([leak.cost for leak in leaks]).all()
