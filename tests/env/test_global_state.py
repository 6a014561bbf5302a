import numpy as np
import pytest
from pettingzoo.test.state_test import test_state_space as check_state_space

from ferbl_env import Game, InputError, Rules, Tables, env, random_actions, state_layout, strength
from ferbl_env.cards import card_names
from ferbl_env.global_state import state_high
from random_play import house_rules


def cards_in(field):
    return [" ".join(card_names(np.flatnonzero(row))) for row in field.reshape(-1, 32)]


def test_a_state_holds_every_card_and_the_betting():
    rules = Rules.preset("austrian", players=2, early_betting="none", entry="none", ante=1)
    game, at = Game(rules, cards=[["Kb Ah 9h 7b", "7h 8b 9l 7a"]]), state_layout(rules)
    game.apply(game.legal_actions()[0])
    state = game.state()
    assert cards_in(state[at.first_cards]) == ["Ah Kb", "8b 7h"]
    assert cards_in(state[at.second_cards]) == ["9h 7b", "9l 7a"]
    assert cards_in(state[at.face_up]) == ["Ah Kb", ""]
    assert state[at.strength][0] > state[at.strength][1] > 0
    assert state[at.first_seat].tolist() == [1, 0]
    assert state[at.pot.start : at.passed.start].tolist() == [
        *(2 / 16, 0, 0),
        *(1 / 16, 1 / 16),
        *(1, 1),
        *(0, 1),
        *(0, 0, 1, 0),
    ]


@pytest.mark.parametrize("rules", [*map(house_rules, range(8))], ids=str)
def test_tables_agree_with_a_game_for_every_seat(rules):
    tables, game, rng = Tables(rules, 5, seed=3), Game(rules, 3), np.random.default_rng(0)
    step, at = tables.reset(), state_layout(rules)
    while not game.done:
        states = tables.state()
        assert np.array_equal(states[0], game.state())
        assert ((states >= 0) & (states <= state_high(rules))).all()
        assert np.array_equal(tables.observe(step.seat), step.observation)
        for seat in range(rules.players):
            assert np.array_equal(tables.observe(seat)[0], game.observe(seat))
        hands = cards_in(states[0, at.first_cards] + states[0, at.second_cards])
        true = np.array([strength(hand, rules.ranking) for hand in hands])
        stated = states[0, at.strength]
        assert np.array_equal(true[:, None] > true, stated[:, None] > stated)
        assert states[0, at.first_seat].argmax() == game.view(0).deal % rules.players
        actions = random_actions(step.mask, rng)
        step = tables.step(actions)
        game.apply(actions[0])


@pytest.mark.parametrize("seat", [4, -1, 0.5, True, "0", None, [0, 1], [0, 1, 4], ["a", "b", "c"]])
def test_a_seat_that_does_not_exist_is_refused(seat):
    with pytest.raises(InputError, match="seat"):
        Tables("czech", 3).observe(seat)


@pytest.mark.parametrize("preset", ["czech", "austrian", "hungarian"])
def test_pettingzoos_state_is_in_its_space(preset):
    game = env(preset)
    game.reset(seed=0)
    check_state_space(game)
    for agent in game.agent_iter():
        seen, _, ended, _, _ = game.last()
        assert game.state() in game.state_space
        game.step(None if ended else game.action_space(agent).sample(seen["action_mask"]))
