import json

import numpy as np
import pytest

from commands import ferbl
from every_deal import Wilful, every_deal, expected_profit
from ferbl_agents import load
from ferbl_agents.entrants import resolve
from ferbl_agents.ranges.hidden_cards import deal_posterior
from ferbl_agents.ranges.line import Line
from ferbl_env import Rules
from ferbl_env.cards import parse_cards
from ferbl_env.core import BETTING, Batch
from ferbl_env.hand_arrays import hand_levels
from ferbl_env.moves import parse_moves
from ferbl_experiments.app.advice.advise import Advice
from ferbl_experiments.app.advice.reading import read_betting
from ferbl_experiments.app.advice.spots import filled, find_spot
from measuring import use_rough_worths
from random_play import decisions, house_rules


@pytest.mark.parametrize(
    ("rules", "cards", "moves"),
    [
        (Rules.preset("czech", players=3, ranks=3), "Ah Kb Kh Ol", "viso viso viso bet 2 call"),
        (Rules.preset("heads-up", ranks=5, suits=2, max_raise=1, max_raises=2), "Kh Tb", "bet 1"),
        (
            Rules.preset("austrian", players=3, ranks=3, max_raises=1, ties="split"),
            "Ah Kb Kh Ol",
            "check check check turn up Ah Ol turn up Ab Oh turn up Kl Ka check bet 1 pass",
        ),
    ],
    ids=str,
)
def test_the_reading_agrees_with_a_walk_over_every_deal(rules, cards, moves):
    agent, spot = Wilful(rules), find_spot(rules, parse_moves(moves))
    reading, seat = Advice(resolve(agent, rules), cards, moves).reading, spot.view.seat
    tables, weights = every_deal(rules, spot, parse_cards(cards), agent)
    for action, (value, margin) in reading.values.items():
        known = expected_profit(tables, weights, agent, action, seat) + spot.view.paid[seat]
        assert value == pytest.approx(known, abs=1.6 * margin + 1e-9)
        assert margin < 0.15
    levels = hand_levels(rules.ranking, tables.cards[:, : rules.players])
    wins = np.ones(len(tables), bool)
    for rival in reading.ranges:
        first = rules.ties == "first"
        beats = levels[:, rival.seat] + (first and rival.seat < seat) > levels[:, seat]
        assert rival.beats == pytest.approx(beats @ weights, abs=0.02)
        wins &= ~beats if first else levels[:, rival.seat] < levels[:, seat]
    assert reading.win.value == pytest.approx(wins @ weights, abs=1.6 * reading.win.margin + 1e-9)


def test_moves_that_an_agent_never_makes_say_nothing_and_are_flagged():
    advice = Advice(resolve("pass", "heads-up"), "Ah Kh 9h 7b", "bet 2 call bet 1")
    assert advice.reading.win.value == pytest.approx(advice.odds.win, abs=0.01)
    assert str(advice.reading.ranges[0]).startswith("hardly any hand")


def test_cards_that_the_seat_cannot_see_have_no_effect():
    rules = Rules.preset("heads-up")
    readings = []
    for rival, draw in (("Ab Al Aa Kb", "9h 8h"), ("7b 8l 9a Tb", "7a 7l")):
        cards = [[parse_cards(f"Ah Kh {draw}"), filled(rules, parse_cards(rival))]]
        table = Batch.on_cards(rules, np.array(cards))
        assert table.phases[0] != BETTING
        readings.append(read_betting(Line(table), load("equity", rules), 0))
    assert readings[0] == readings[1]


def test_the_command_prints_values_and_ranges_and_keeps_four_aces():
    asked = "advise expert --cards 'Ah Ab Al Aa' --moves 'pass viso viso bet 1'"
    answer = json.loads(ferbl(f"{asked} --json").out)
    passing, calling = answer["actions"][:2]
    assert (passing["probability"], passing["value"]) == (0, 0)
    assert calling["value"] >= answer["pot"]
    assert answer["reading"]["win_chance"] == pytest.approx(1)
    assert [rival["seat"] for rival in answer["reading"]["ranges"]] == [2, 3]
    assert answer["versions"]["expert"] == 3
    assert "worth in visos" in ferbl(asked).out


@pytest.mark.parametrize("seed", range(6))
def test_any_decision_of_any_rules_can_be_read(seed, monkeypatch):
    monkeypatch.setattr("ferbl_agents.ranges.hidden_cards.MAX_DEALS", 50)
    use_rough_worths(monkeypatch)
    rules = house_rules(seed)
    agent = load("bluffer", rules)
    for table in list(decisions(rules, 1, np.random.default_rng(seed)))[seed % 3 :: 3]:
        posterior = deal_posterior(Line(table), agent, np.random.default_rng(0))
        seen = posterior.tables.observe(posterior.tables.rows)[0]
        assert (seen == table.observe(table.rows)[0]).all()
        cards = np.sort(posterior.tables.cards[:, : rules.players].reshape(len(seen), -1))
        assert (np.diff(cards) > 0).all()
        reading = read_betting(Line(table), agent, 0)
        assert np.isfinite(list(reading.values.values())).all()
        assert len(reading.ranges) == len(table.live_positions(0)) - 1
