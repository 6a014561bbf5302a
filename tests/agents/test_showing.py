"""What a range network reads from the choice of face-up cards."""

from itertools import combinations

import numpy as np

from ferbl_agents.policies.range_network import seen_in_true_suits
from ferbl_agents.policies.showing import shown_ranges, turns_to_show
from ferbl_agents.tree.hand_classes import pair_numbers
from ferbl_env import Rules
from ferbl_env.core import NO_CARD
from ferbl_env.hands import ranking_table
from players import last_round_decisions, untrained_range_network

RULES = Rules.preset("austrian", players=4)


def test_each_seat_has_its_turn_to_show():
    assert turns_to_show(np.array(0b0101), np.array([0, 2])).tolist() == [0, 1]
    assert turns_to_show(np.array(0b11011), np.array([0, 1, 3, 4])).tolist() == [2, 3, 3, 4]


def test_the_six_choices_of_a_hand_are_all_that_it_has():
    chances, rng = untrained_range_network(RULES).trembling_chances, np.random.default_rng(0)
    for hand in (rng.permutation(32)[:4] for _ in range(20)):
        pairs = pair_numbers(np.array(list(combinations(hand, 2))))
        np.testing.assert_allclose(chances[:, pairs, pairs[::-1]].sum(axis=1), 1, rtol=1e-5)


def test_ranges_follow_bayes_rule():
    chances = np.random.default_rng(0).random((5, 496, 496), np.float32)
    tables, levels = last_round_decisions(RULES, 6), ranking_table(RULES.ranking).levels
    ranges = shown_ranges(RULES, chances, seen_in_true_suits(tables)[0])
    for row in tables.rows:
        shown, live = tables.face_up[row, :4], tables.live_positions(row)
        hidden = pair_numbers(np.array(list(combinations(set(range(32)) - set(shown.flat), 2))))
        showed = sum(1 << seat for seat in range(4) if shown[seat, 0] != NO_CARD)
        for seat in live:
            pair = pair_numbers(shown[seat])
            weights = chances[turns_to_show(np.array(showed), seat), pair, hidden]
            found = ranges.reaching[ranges.boards[row], seat]
            expected = [weights @ (levels[pair, hidden] >= level) for level in range(len(found))]
            np.testing.assert_allclose(found, expected / weights.sum(), atol=1e-5)
