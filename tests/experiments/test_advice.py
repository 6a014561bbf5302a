"""`ferbl advise` and `ferbl chart`."""

import collections
import functools
import itertools
import random
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import naive
from commands import ferbl
from ferbl_agents import load
from ferbl_agents.entrants import resolve
from ferbl_agents.ranges import odds
from ferbl_env import Game, Rules, hand_name, move_name, observation_layout
from ferbl_env.rules import CHOICES
from ferbl_experiments.app.advice.advise import Advice, describe_hand
from ferbl_experiments.app.advice.chart import make_chart
from sampling import lively_action, random_cards, random_rules, replayed

EXAMPLE = '--players 3 --cards "Ah Kh 9h 7b" --moves "viso viso viso raise 2"'
SIMPLE_BOT = f"{Path(__file__).parents[2]}/agents/examples/simple.py:SimpleBot"


class Fussy:
    """Its probabilities depend on every entry of the observation."""

    def __init__(self, rules):
        size = observation_layout(rules).size
        self.weights = np.random.default_rng(0).normal(size=(size, rules.num_actions)) / 3

    def probabilities(self, observations, masks):
        chances = np.exp(observations @ self.weights) * masks
        return chances / chances.sum(axis=1, keepdims=True)


def answer(agent, game):
    return agent.probabilities(game.observe(game.seat)[None], game.mask()[None])[0]


def test_the_manuals_example():
    result = ferbl(f"advise bluffer {EXAMPLE} --json").json
    rules = Rules.preset("czech", players=3)
    game = replayed(rules, [["Ah Kh 9h 7b", "7h 8b 9l 7a", "Oh Uh Ab Kl"]], [1, 1, 1, 3])
    assert (result["seat"], result["pot"], result["hand"]) == (0, 5, "30 points")
    assert {each["move"]: each["probability"] for each in result["actions"]} == dict(
        zip(["pass", "call 2"], answer(load("bluffer", rules), game), strict=False)
    )
    assert result["exact"]
    assert f"{result['win_chance']:.2%} against 2 rivals" in ferbl(f"advise call {EXAMPLE}").out


def test_advice_is_what_the_agent_does_in_a_real_game(monkeypatch):
    monkeypatch.setattr(odds, "SAMPLES", 10)
    monkeypatch.setattr(odds, "_is_cheap", lambda _: False)
    monkeypatch.setattr("ferbl_experiments.app.advice.advise.read_betting", lambda *_: None)
    rng = random.Random(1)
    for _ in range(25):
        rules = random_rules(rng, players=rng.randint(2, 4), max_raises=2, ante=1)
        agent, cards = Fussy(rules), random_cards(rng, rules)
        game, moves, reach = Game(rules, cards=cards), [], [1.0] * rules.players
        while not game.results:
            view, chances = game.view(game.seat), answer(agent, game)
            held = cards[0][view.seat][: len(view.cards)]
            advice = Advice(resolve(agent, rules), held, " ".join(moves))
            assert advice.view == view
            assert list(advice.probabilities.values()) == pytest.approx(chances[game.mask()])
            assert advice.reach == pytest.approx(reach[view.seat])
            action = lively_action(rng, view.legal_actions)
            moves.append(move_name(view, action))
            reach[view.seat] *= chances[action]
            game.apply(action)


def brute_force(view):
    """The chances to win and to split, over every way to deal the unseen cards."""
    rules = view.rules
    key = functools.cache(lambda hand: naive.hand_key(hand, rules.ranking))
    first = (view.seat - view.position) % rules.players
    seats = [s % rules.players for s in range(first, first + rules.players)]
    seats = [seat for seat in seats if view.live[seat]]
    known = [view.cards if seat == view.seat else view.face_up[seat] for seat in seats]
    seen = {*view.cards, *itertools.chain(*view.face_up)}

    def deals(unseen, known):
        if not known:
            yield ()
            return
        for drawn in itertools.combinations(unseen, 4 - len(known[0])):
            for rest in deals([card for card in unseen if card not in drawn], known[1:]):
                yield key(known[0] + drawn), *rest

    outcomes = collections.Counter()
    for keys in deals([c for c in naive.deck(rules.ranks, rules.suits) if c not in seen], known):
        best = [seat for seat, held in zip(seats, keys, strict=True) if held == max(keys)]
        winners = best[:1] if rules.ties == "first" else best
        outcomes[view.seat in winners and min(len(winners), 2)] += 1
    return outcomes[1] / outcomes.total(), outcomes[2] / outcomes.total()


@pytest.mark.parametrize("ties", ["first", "split"])
@pytest.mark.parametrize(
    ("options", "actions"),
    [
        ({"players": 3, "ranks": 7, "suits": 2}, [1, 1, 1, 2, 1]),  # two rivals
        ({"players": 2, "ranks": 4, "suits": 3}, [1]),  # two cards, one rival
        ({"players": 3, "ranks": 6, "suits": 2, "face_up": True}, [1, 1, 1, 5]),  # one has shown
        # A seat that showed its cards has passed.
        ({"players": 4, "ranks": 4, "face_up": True}, [1, 1, 1, 1, 4, 5, 6, 7, 2, 0]),
        ({"players": 4, "ranks": 6, "suits": 3, "face_up": True}, [1, 1, 1, 1, 4, 5, 6, 7, 2, 1]),
        # In the second deal, positions are not seats.
        ({"players": 2, "ranks": 8, "suits": 2, "deals": 2}, [0, 1, 1]),
    ],
)
def test_the_chance_to_win_against_brute_force(options, actions, ties, monkeypatch):
    monkeypatch.setattr(odds, "SAMPLES", 20_000)
    for seed, ranking in enumerate(CHOICES["ranking"]):
        game = Game(Rules(ties=ties, ranking=ranking, **options), seed)
        for action in actions:
            game.apply(action)
        view = game.view(game.seat)
        truth, exact = brute_force(view), odds.showdown_odds(view)
        assert (exact.samples, exact.margin) == (0, 0)
        assert (exact.win, exact.split) == pytest.approx(truth, abs=1e-12)
        with monkeypatch.context() as patch:
            patch.setattr(odds, "_is_cheap", lambda _: False)
            sampled = odds.showdown_odds(view)
        assert 0 < sampled.margin < 0.007
        assert (sampled.win, sampled.split) == pytest.approx(truth, abs=2 * sampled.margin)


def test_the_margin_holds_95_times_in_100(monkeypatch):
    game = replayed(Rules(players=2), [["Ah Kh 9b 7b", "7h 8b 9l 7a"]], [1, 1, 2])
    truth = odds.showdown_odds(game.view(0)).win
    monkeypatch.setattr(odds, "SAMPLES", 500)
    monkeypatch.setattr(odds, "_is_cheap", lambda _: False)
    sampled = [odds.showdown_odds(game.view(0), seed) for seed in range(1000)]
    assert 930 <= sum(abs(each.win - truth) <= each.margin for each in sampled) <= 980


def test_a_sampled_chance_follows_its_seed(monkeypatch):
    monkeypatch.setattr(odds, "SAMPLES", 20_000)
    first, again, other = (
        ferbl(f"advise tight --cards AhKh --seed {seed} --json").json for seed in (1, 1, 2)
    )
    assert (first["exact"], first["rivals"], first["hand"]) == (False, 3, "21 points in one suit")
    assert first["win_chance"] == again["win_chance"] != other["win_chance"]


def test_a_bot_is_asked_many_times_and_a_line_that_it_never_plays_is_pointed_out():
    printed = ferbl(f"advise {SIMPLE_BOT} {EXAMPLE.replace('Kh 9h 7b', '7b Kh 9h')}").out
    assert "of 500 answers" in printed
    assert "earlier moves 0.0% of the time" in printed
    assert "earlier moves" not in ferbl(f"advise {SIMPLE_BOT} {EXAMPLE}").out


FACE_UP = "--rules austrian --players 2 --moves 'check check show Ah Kh"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("advise call --cards AhKh9h7b", "at the start of the deal, but 'Ah Kh 9h 7b' has 4"),
        ("advise call --cards AhKh --moves 'v v v v'", "4 cards are held by seat 3"),
        ("advise call --cards AhKs", "'Ks' is not a card"),
        ("advise call --cards Ah7h --set ranks=4", "7h is not in a deck"),
        ("advise call --cards AhKh --moves 'viso raise 2'", "move 2, by seat 1: 'raise 2' is not"),
        ("advise call --cards AhKh --moves 'pass pass pas viso'", "over after move 3, 'pas'"),
        ("advise call --cards AhKh --moves 'p v v v'", "forced viso is not a move"),
        ("advise call --cards AhKh --rules hungarian --moves 'p p p'", "over after move 3"),
        (f"advise call --cards Ah9b8b7b {FACE_UP}'", "Ah lies face up before seat 0"),
        (f"advise call --cards AhKh8b7b {FACE_UP} Kh 7l'", "move 4, by seat 1: the card Kh lies"),
        (f"advise call --cards Ah9b8b7b {FACE_UP} 8l 7l'", "turned up Kh, which is not among"),
        ("advise call --cards AhKh --seed -1", "seed must be"),
        (f"chart call {FACE_UP}'", "seat 1 is to turn up cards"),
        ("chart call --moves flop --out new/a.png", "'flop' is not a move"),
        ("chart call --out a.txt", "must end in .png"),
        ("chart call --out old.png", "exists already"),
    ],
)
def test_an_impossible_spot_is_named(line, message):
    Path("old.png").touch()
    status, out, err = ferbl(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["old.png"]


def test_a_charts_numbers_are_those_of_games_played_one_by_one():
    rules = Rules.preset("czech", players=2, ranks=3, suits=3)
    agent, deck = Fussy(rules), naive.deck(3, 3)
    entering, reach, weighted = (collections.defaultdict(list) for _ in range(3))
    for hand in itertools.permutations(deck, 4):
        if hand[0] < hand[1] and hand[2] < hand[3]:
            game = replayed(rules, [[hand, [card for card in deck if card not in hand][:4]]], [])
            viso = answer(agent, game)[1]
            for action in (1, 1, 3):
                game.apply(action)
            ranks = "".join(sorted([hand[0][0], hand[1][0]], key="AKO".index))
            entering[ranks + " suited" * (hand[0][1] == hand[1][1])].append(viso)
            reach[hand_name(hand)].append(viso)
            weighted[hand_name(hand)].append(viso * answer(agent, game))
    chart = make_chart(resolve(agent, rules), "viso viso bet 2").as_dict()
    drawn = {row["hand"]: row["probabilities"][1] for row in chart["entry"][0]["hands"]}
    assert drawn == pytest.approx({name: np.mean(each) for name, each in entering.items()})
    assert {row["hand"] for row in chart["spot"]["hands"]} == set(reach)
    for row in chart["spot"]["hands"]:
        total = sum(reach[row["hand"]])
        assert row["probabilities"] == pytest.approx(sum(weighted[row["hand"]]) / total)
        assert row["share"] == pytest.approx(total / sum(map(sum, reach.values())))


def test_every_game_has_a_default_spot_and_a_grid_for_each_seat_that_chooses():
    rng = random.Random(0)
    for _ in range(30):
        players = rng.randint(2, 5)
        rules = random_rules(rng, players=players, ranks=players, suits=4, max_raise=1)
        chart = make_chart(resolve(rng.choice(["pass", "call"]), rules))
        seats = {
            "viso": range(players),
            "blind": range(1, players),
            "none": range({"none": 0, "first": 1, "open": players}[rules.early_betting]),
        }
        assert [each.spot.view.seat for each in chart.entry] == list(seats[rules.entry])
        assert chart.spot.spot.view.phase == "betting"
        assert chart.spot.overall.sum() == pytest.approx(1)


def test_the_picture_shows_the_strategy():
    def share_of(colour, path):
        return (np.array(Image.open(path).convert("RGB")) == colour).all(axis=2).mean()

    tiny, grey = "--players 2 --set ranks=3", (217, 217, 217)
    picture = ferbl(f"chart '$a_$=pass' {tiny} --json").json["picture"]
    assert Path(picture).parent == Path("runs")
    assert ferbl(f"chart {SIMPLE_BOT} {tiny} --moves viso --out charts").status == 0
    assert share_of(grey, picture) > 0.1
    assert 0.05 < share_of(grey, "charts/chart.png") != share_of(grey, picture)
    assert share_of((143, 193, 227), "charts/chart.png") > 0.05


@pytest.mark.parametrize(
    ("preset", "cards", "value"),
    [
        ("czech", "Ah Ab", "11 points in one suit"),
        ("austrian", "Ah Ab", "22 points as a pair"),
        ("austrian", "Kh Ob", "10 points in one suit"),
        ("hungarian", "Ah Ab", "two aces"),
        ("hungarian", "Kh Kb", "10 points in one suit"),
    ],
)
def test_two_cards_are_valued_by_the_ranking_in_force(preset, cards, value):
    assert describe_hand(cards.split(), Rules.preset(preset)) == value
