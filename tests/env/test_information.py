"""What a seat sees: nothing hidden, and everything else."""

import copy
import functools
import itertools
import random

import numpy as np
import pytest

import naive
from ferbl_env import Game, Rules, env, observation_layout, render_text
from ferbl_env.cards import NAMES
from ferbl_env.rendering.image import render_image
from ferbl_env.rules import FACE_UP_PAIRS
from sampling import SEAT_COUNTS, lively_action, random_cards, random_rules, replayed


def with_hidden_cards_changed(rng, rules, hands, view):
    """Another deal that agrees with all that `view` shows."""
    shown = view.last_deal.shown if view.phase == "over" else [()] * rules.players
    known = [shown[seat] or view.face_up[seat] for seat in range(rules.players)]
    known[view.seat] = hands[view.seat][: len(view.cards)]
    seen = {card for cards in known for card in cards}
    unseen = [card for card in naive.deck(rules.ranks, rules.suits) if card not in seen]
    rng.shuffle(unseen)
    other = [[*cards, *(unseen.pop() for _ in range(4 - len(cards)))] for cards in known]
    for seat, hand in enumerate(other):
        if seat != view.seat:
            rng.shuffle(hand)
    return other


def repeat_in_public(table, history, actions):
    """Make the same public moves, whatever numbers the face-up choices now have."""
    turned = {event.seat: set(event.cards) for event in history if event.kind == "turn up"}
    for action in actions:
        view = table.view(table.agent_selection)
        if view.phase == "face_up":
            pairs = [{view.cards[i], view.cards[j]} for i, j in FACE_UP_PAIRS]
            action = view.legal_actions[pairs.index(turned[view.seat])]
        table.step(action)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_hidden_cards_change_nothing_that_a_seat_sees(players):
    rng, endings = random.Random(players), set()
    for _ in range(30):
        rules = random_rules(rng, players=players, deals=1, max_raises=2)
        cards, actions, timidity = random_cards(rng, rules), [], rng.choice([0, 0, 0.8])
        table, twin = env(rules), env(rules)
        table.reset(options={"cards": cards})
        while True:
            agent = rng.choice(table.possible_agents)
            view = table.view(agent)
            twin.reset(options={"cards": [with_hidden_cards_changed(rng, rules, cards[0], view)]})
            repeat_in_public(twin, view.history, actions)
            assert twin.view(agent) == view
            assert twin.infos[agent] == table.infos[agent]
            assert render_text(twin.view(agent)) == render_text(view)
            for key, array in table.observe(agent).items():
                np.testing.assert_array_equal(twin.observe(agent)[key], array)
            if table.game.done:
                endings.add(view.last_deal.outcome)
                break
            legal = table.game.legal_actions()
            actions.append(legal[0] if rng.random() < timidity else lively_action(rng, legal))
            table.step(actions[-1])
    assert {"uncontested", "showdown"} <= endings


RENAMINGS = [str.maketrans("hbla", "".join(suits)) for suits in itertools.permutations("hbla")]


@functools.lru_cache(maxsize=64)
def canonical_pairs(*pairs):
    """Pairs of cards in a form that no renaming of suits, or order within a pair, changes."""
    held = [pair for pair in pairs if pair]
    least = min([sorted(card.translate(to) for card in pair) for pair in held] for to in RENAMINGS)
    return least, [bool(pair) for pair in pairs]


def information_set(view):
    """A view as a key, the same under any renaming of suits and order within a pair."""
    cards = canonical_pairs(view.cards[:2], view.cards[2:], *view.face_up)
    return repr((view.seat, view.deal, view.pot, cards, [event[:5] for event in view.history]))


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_information_sets_and_observations_map_one_to_one(players):
    rng = random.Random(players)
    for _ in range(8):
        deck = {"ranks": players, "suits": 4}
        rules = random_rules(rng, players=players, max_raise=2, max_raises=2, **deck)
        game, pairs, met = Game(rules, seed=0), set(), 0
        while met < 1200:
            game.reset()
            while not game.done:
                seat = game.seat if rng.random() < 0.8 else rng.randrange(players)
                pairs.add((information_set(game.view(seat)), game.observe(seat).tobytes()))
                game.apply(lively_action(rng, game.legal_actions()))
                met += 1
        assert len(pairs) == len({key for key, _ in pairs}) == len({code for _, code in pairs})


def test_every_public_history_has_its_own_observation():
    rules = Rules.preset(
        "hungarian", players=3, deals=1, max_raise=2, early_betting="open", max_raises=2
    )
    codes, waiting = [], [Game(rules, seed=0)]
    while waiting:
        game = waiting.pop()
        codes.append(game.observe(0).tobytes())
        for action in game.legal_actions():
            waiting.append(copy.copy(game))
            waiting[-1].apply(action)
    assert len(codes) == len(set(codes)) > 1000


def test_there_are_64_observations_of_two_cards():
    rules, codes = Rules(players=2), set()
    for pair in itertools.permutations(naive.deck(), 2):
        rest = [card for card in naive.deck() if card not in pair]
        codes.add(Game(rules, cards=[[[*pair, *rest[:2]], rest[2:6]]]).observe(0).tobytes())
    assert len(codes) == 64


def test_a_view_lists_cards_in_the_order_of_the_observation():
    rng, rules = random.Random(0), Rules.preset("austrian", ranks=4)
    layout = observation_layout(rules)
    for _ in range(200):
        game = Game(rules, cards=random_cards(rng, rules))
        while not game.done:
            view, observation = game.view(game.seat), game.observe(game.seat)
            fields = (layout.first_cards, layout.second_cards)
            encoded = [NAMES[card] for at in fields for card in np.flatnonzero(observation[at])]
            assert [card[0] for card in encoded] == [card[0] for card in view.cards]
            renaming = {(true[1], new[1]) for true, new in zip(view.cards, encoded, strict=True)}
            assert len(renaming) == len(dict(renaming)) == len({new for _, new in renaming})
            game.apply(lively_action(rng, game.legal_actions()))


def test_win_chance_allows_for_face_up_cards():
    rules = Rules.preset("austrian", players=2, early_betting="none")
    cards = [["Kh Oh 8b 7l", "Ab Al 7a 8h"]]
    chance = observation_layout(rules).win_chance
    aces_up, low_cards_up = (
        replayed(rules, cards, [4, turn]).observe(0)[chance] for turn in (4, 9)
    )
    assert aces_up == 0
    assert low_cards_up > 0.5


def test_a_passed_hand_lies_crosswise():
    cards = [["Ah Kh 9h 7b", "7h 8b 9l 7a", "Oh Uh Ab Kl"]]
    passed, called = (replayed(Rules(players=3), cards, [1, move]).view(0) for move in (0, 1))
    assert render_text(passed).splitlines()[2].split()[:3] == ["seat", "1", "X"]
    assert render_text(called).splitlines()[2].split()[:4] == ["seat", "1", "??", "??"]
    picture = render_image(passed)
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
    assert (picture != render_image(called)).any()
