import json

import numpy as np
import pytest

from ferbl_env import Game, InputError, Rules
from ferbl_experiments import read_decisions, tournament
from ferbl_experiments.histories.reading import read_hands
from random_play import house_rules

HEADER = {"format": "ferbl-hands", "version": 1, "rules": {"players": 2}}
HAND = {
    "episode": 0,
    "deal": 0,
    "carried": 0,
    "players": ["Anna", "Bert"],
    "cards": ["Ah Kh 9h 7b", "7h 8b 9l 7a"],
    "actions": [1, 1, 3, 1],
    "rewards": [3, -3],
}


def history(folder, *lines):
    path = folder / "hands.jsonl"
    path.write_text("".join(json.dumps(line) + "\r\n" for line in lines), encoding="utf-8-sig")
    return path


def joined(blocks):
    return [np.concatenate(column) for column in zip(*(b[:-1] for b in blocks), strict=True)]


@pytest.mark.parametrize(
    "rules", [Rules.preset("hungarian"), *map(house_rules, (1, 2, 3))], ids=str
)
def test_the_arrays_are_those_of_playing_each_episode_again(rules, tmp_path):
    tournament(["loose", "random"], rules, episodes=30, out=tmp_path, histories=True)
    hands, rows = [entry.hand for entry in read_hands(tmp_path)], []
    for number, hand in enumerate(hands):
        if not hand.deal:
            game = Game(rules, cards=[h.cards for h in hands[number : number + rules.deals]])
        for action in hand.actions:
            seat = game.seat
            seen = (game.observe(seat), game.mask(), action, seat, hand.rewards[seat], number + 1)
            rows.append((hand.players[seat], seen))
            game.apply(action)
    for player in (None, "loose"):
        expected = zip(*(seen for name, seen in rows if player in (None, name)), strict=True)
        found = joined(read_decisions(tmp_path, player=player, hands=7))
        assert all(np.array_equal(*pair) for pair in zip(found, expected, strict=True))


def test_cards_may_be_spelt_in_any_way_and_histories_joined(tmp_path):
    typed = HAND | {"cards": ["ah,K♥,9H,7b", "7h8b9l7a"]}
    other = HEADER | {"rules": {"players": 2, "max_raise": 3}}
    first, second = read_decisions(history(tmp_path, HEADER, HAND, typed, other, HAND))
    assert np.array_equal(*np.split(first.observations, 2))
    assert first.returns.tolist() == [3, -3, -3, 3] * 2
    assert (second.rules.max_raise, second.hands.tolist()) == (3, [3] * 4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"actions": [1, 1, 3]}, "unfinished"),
        ({"actions": []}, "unfinished"),
        ({"actions": [1, 1, 3, 1, 1]}, "over after 4"),
        ({"actions": [1, 1, 99, 1]}, "outside"),
        ({"actions": [1, 1, 2**70, 1]}, "outside"),
        ({"actions": [1, 1, 2.5, 1]}, "whole numbers"),
        ({"actions": None}, "whole numbers"),
        ({"rewards": [3, -2]}, "recorded as -2"),
        ({"rewards": ["3", "-3"]}, "numbers"),
        ({"cards": ["Ah Kh 9h 7b", "7h 8b 9l Ah"]}, "repeated"),
        ({"cards": ["Ah Kh 9h 7b", "7h 8b 9l 6a"]}, "not a card"),
        ({"cards": ["Ah Kh 9h", "7b 7h 8b 9l 7a"]}, "is 4 cards"),
        ({"players": ["Anna"]}, "1 seats"),
        ({"deal": 1}, "deal must be"),
        ({"deal": 0.5}, "deal must be"),
        ({"carried": 1}, "carried is 1"),
    ],
)
def test_a_hand_that_cannot_have_happened_is_named(changes, cause, tmp_path):
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        list(read_decisions(history(tmp_path, HEADER, HAND, HAND | changes, HAND)))


def test_a_player_who_is_not_there_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"unknown player .*'anna'.*Anna"):
        list(read_decisions(history(tmp_path, HEADER, HAND), player="anna"))
