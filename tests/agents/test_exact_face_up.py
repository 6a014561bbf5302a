"""The exact method with face-up cards, against a walk over every deal of tiny decks."""

import functools
import itertools

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import exploit, load, values
from ferbl_agents.evaluation import leaks
from ferbl_agents.evaluation.methods import choose, exact_face_up, face_up_sums, search
from ferbl_agents.evaluation.request import Request
from ferbl_env import InputError, Rules
from ferbl_env.cards import deck
from ferbl_env.core import FACE_UP, Batch
from players import Opaque, Quirky, untrained_range_network

TWO_SEATS = Rules.preset("austrian", players=2)
TINY = TWO_SEATS.replace(ranks=4, suits=2, max_raise=1, max_raises=1)
NINE_CARDS = TINY.replace(ranks=3, suits=3, early_betting="none", opening="last")


def every_deal(rules):
    """Return [deals, seats, 4], with every choice of the two cards that come first."""
    deals = [[]]
    for _ in range(4):
        deals = [
            [*dealt, *pair]
            for dealt in deals
            for pair in itertools.combinations(
                sorted(set(deck(rules.ranks, rules.suits)) - set(dealt)), 2
            )
        ]
    return np.reshape(deals, (-1, 2, 4))


def even_between_like_suits(tables, seat, legal, policy):
    """Share out the chances of the face-up actions that leave the seat the same observation."""
    seen = []
    for action in legal:
        after = tables.take(tables.rows)
        after.act(after.rows, np.full(len(after), action))
        seen.append(after.observe(after.rows, np.full(len(after), seat))[0])
    alike = np.array([[(one == other).all(axis=1) for other in seen] for one in seen])
    return np.einsum("abt,tb->ta", alike / alike.sum(axis=1, keepdims=True), policy)


def walked(rules, agents):
    """Return the seats' values and their best responses', which know the true suits."""
    cards = every_deal(rules)

    @functools.cache
    def ahead(deal, carried):
        if deal == rules.deals:
            return np.zeros((2, 2))
        tables = Batch.on_cards(rules, cards, deal, carried)
        return walk(tables, np.ones((len(cards), 2))).mean(axis=0)

    def walk(tables, reach):
        """Return [tables, follows or responds, seats], where all the tables have had like moves."""
        if not tables.legal[0]:
            left, rows = np.unique(tables.leftovers(), return_inverse=True)
            later = np.array([ahead(int(tables.deal_numbers[0]) + 1, int(each)) for each in left])
            return tables.profits()[:, None] + later[rows]
        own = tables.cards[:, tables.actors[0], : 4 if tables.drawn[0] else 2]
        keys = np.hstack([own, tables.face_up[:, :2].reshape(-1, 4)]).astype(int) % 33
        keys = keys @ 33 ** np.arange(keys.shape[1])
        # One table answers for all those at which the seat sees the same cards.
        _, firsts, known = np.unique(keys, return_index=True, return_inverse=True)
        seat, (seen, masks) = tables.seats(tables.rows)[0], tables.observe(firsts)
        legal = np.flatnonzero(masks[0])
        policy = agents[seat].probabilities(seen, masks)[:, legal]
        is_showing = tables.phases[0] == FACE_UP
        if is_showing:
            policy = even_between_like_suits(tables.take(firsts), seat, legal, policy)
        policy = policy[known]
        # The rival sees which cards are turned up and not by which action, so those walk together.
        below = []
        for actions in [legal] if is_showing else legal[:, None]:
            after = tables.take(np.tile(tables.rows, len(actions)))
            after.act(after.rows, actions.repeat(len(tables)))
            onward = np.tile(reach, (len(actions), 1))
            onward[:, seat] *= policy[:, np.searchsorted(legal, actions)].T.ravel()
            below += np.split(walk(after, onward), len(actions))
        found = np.einsum("ta,atks->tks", policy, below)
        options = np.array(below)[:, :, 1, seat]
        best = np.argmax(
            [np.bincount(known, each * reach[:, 1 - seat]) for each in options], axis=0
        )
        found[:, 1, seat] = options[best[known], tables.rows]
        return found

    return ahead(0, 0) / rules.deals


@pytest.mark.parametrize(
    ("rules", "rival"),
    [
        (TINY, "quirky"),
        (
            TINY.replace(ranks=2, suits=4, ties="split", entry="viso", early_betting="none"),
            "equity",
        ),
        (TINY.replace(deals=2, all_check="carry", early_betting="none"), "network"),
        (NINE_CARDS, "network"),
    ],
    ids=str,
)
def test_it_agrees_with_a_walk_over_every_deal(rules, rival):
    rivals = {"quirky": lambda: Quirky(2), "network": lambda: untrained_range_network(rules)}
    agents = [Quirky(1), rivals.get(rival, lambda: load(rival, rules))()]
    following, responding = walked(rules, agents)
    result = exploit(agents, rules)
    assert result.exact
    assert result.values == pytest.approx(following, abs=1e-6)
    assert result.gains == pytest.approx(responding - following, abs=1e-6)
    assert min(result.gains) > 0.01


@pytest.mark.parametrize(
    "rules", [TINY, TINY.replace(ranks=3, suits=4, max_raises=2, early_betting="none")], ids=str
)
def test_a_network_answers_for_all_hands_as_it_does_for_each(rules):
    network = untrained_range_network(rules)
    at_once, one_by_one = exploit(network, rules), exploit(Opaque(network), rules)
    assert at_once.gains == pytest.approx(one_by_one.gains, abs=1e-5)
    assert at_once.values == pytest.approx(one_by_one.values, abs=1e-5)
    sampled = values(network, rules, deals=50_000).ci95
    assert all(
        low - 0.003 < v < high + 0.003
        for v, (low, high) in zip(at_once.values, sampled, strict=True)
    )


def test_the_leaks_of_bets_and_of_face_up_cards_add_up_to_the_gains(monkeypatch):
    for module in (leaks, face_up_sums):
        monkeypatch.setattr(module, "NUM_LEAKS", 10_000)
    result = exploit(Quirky(1), TINY.replace(ranks=5))
    costs = [sum(leak.cost for leak in result.leaks if leak.seat == seat) for seat in range(2)]
    assert costs == pytest.approx(result.gains)
    assert {leak.plays.split()[0] for leak in result.leaks} >= {"showing", "bet", "pass"}


def test_it_runs_by_default_where_it_takes_minutes():
    def method(agent, rules, **options):
        return choose(Request(rules, [agent] * 2, 0, seconds=60, **options)).method

    network, twenty_cards = untrained_range_network(TWO_SEATS), TWO_SEATS.replace(ranks=5)
    assert method(network, TWO_SEATS) is method(Quirky(0), twenty_cards) is exact_face_up
    assert method(Quirky(0), TWO_SEATS) is method(network, TWO_SEATS, strict=True) is search
    assert method(Quirky(0), TWO_SEATS, method="exact") is exact_face_up
    with pytest.raises(InputError, match="covers 2 seats, not 3"):
        exploit("call", TWO_SEATS.replace(players=3), method="exact")


def test_the_stored_response_earns_most_of_the_gain_and_is_not_called_the_best(tmp_path):
    rules, file = TWO_SEATS.replace(ranks=3, max_raise=1), tmp_path / "response.safetensors"
    flags = "--rules austrian --players 2 --set ranks=3 --set max_raise=1"
    printed = ferbl(f"exploit equity {flags} --out {file}").out
    assert ("too large to keep" in printed, "best response is stored" in printed) == (True, False)
    best = exploit("equity", rules, minutes=0.02, method="exact")
    earned = values([file, "equity"], rules, deals=100_000).values[0]
    assert earned - best.values[0] > 0.7 * best.gains[0]
