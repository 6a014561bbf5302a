"""One seed gives one piece of advice, to its last digit, on any number of cores and threads."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ferbl_agents import load
from ferbl_agents.entrants import resolve
from ferbl_agents.evaluation import costs
from ferbl_agents.ranges import hidden_cards
from ferbl_env import Rules, hand_name, threads
from ferbl_env.cards import parse_cards
from ferbl_env.moves import parse_moves
from ferbl_experiments.app.advice import explorer
from ferbl_experiments.app.advice.advise import Advice
from ferbl_experiments.app.advice.chart import make_chart
from ferbl_experiments.app.advice.coaching import Judge, hint_for
from ferbl_experiments.app.advice.spots import find_spot, with_hand

CARDS = "Ah Kh 9h 7b"


class ThreadCounter:
    """Plays as `loose`, and notes how many threads BLAS has whenever it is asked."""

    def __init__(self, rules):
        self.loose, self.counts = load("loose", rules), set()

    def probabilities(self, observations, masks):
        self.counts.update(library["num_threads"] for library in threadpool_info())
        return self.loose.probabilities(observations, masks)


def everything(entrant, moves):
    spot = find_spot(entrant.rules, parse_moves(moves))
    table = with_hand(spot, parse_cards(CARDS)).line.table
    hint, explored = hint_for(table, entrant.player), explorer.Explorer(spot, entrant)
    name = hand_name(CARDS, entrant.rules.ranking)
    return [
        Advice(entrant, CARDS, moves, seed=3).as_dict(),
        make_chart(entrant, moves, seed=3).as_dict(),
        (hint.chances.tolist(), hint.reach, hint.reading),
        [(v.cost, v.losses.tolist()) for v in Judge(entrant.player).review(table, 0)[:1]],
        explored.strategy(),
        explored.hands(name),
    ]


def limit_deals(monkeypatch, deals):
    monkeypatch.setattr(hidden_cards, "MAX_DEALS", deals)
    for name in ("PLAYED_MOVES_A_HAND", "PLAYED_MOVES_A_GRID"):
        monkeypatch.setattr(costs, name, 10 * deals)


@pytest.mark.parametrize(
    ("spec", "rules", "moves", "deals"),
    [
        ("expert", Rules.preset("austrian", players=3), "bet 1 p c Ah Kh Ab 9l k r2", 300),
        # BLAS shares out a product of vectors only from 10,000 entries on.
        ("expert-search", Rules.preset("heads-up", max_raises=2), "k k k bet 1", 10_500),
    ],
    ids=["a network", "search"],
)
def test_advice_charts_hints_and_the_explorer_repeat(spec, rules, moves, deals, monkeypatch):
    limit_deals(monkeypatch, deals)
    results = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "cores", lambda count=count: count)
        with threadpool_limits(count):
            results.append(everything(resolve(spec, rules), moves))
    assert results[0] == results[1]


def test_a_users_network_is_always_asked_with_one_thread(monkeypatch):
    limit_deals(monkeypatch, 300)
    counter = ThreadCounter(rules := Rules.preset("heads-up", max_raises=1))
    with threadpool_limits(3):
        everything(resolve(counter, rules), "k k k bet 1")
    assert counter.counts == {1}
