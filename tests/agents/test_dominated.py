"""Dominated moves, against the engine's own ends of a deal and a walk over the rivals' cards."""

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import exploit, load, save
from ferbl_agents.expert import GAMES
from ferbl_agents.policies.dominated import own_undominated, replace_dominated
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env import Rules, observation_layout
from ferbl_env.cards import deck
from ferbl_env.core import BETTING, FIRST_RAISE, NO_CARD, Batch
from ferbl_env.hand_arrays import card_sets, hand_levels
from ferbl_env.policy import random_actions
from ferbl_env.rules import CALL, PASS
from players import Opaque


def outlook(table):
    """Return whether the seat to act can win a showdown, and whether it can lose one."""
    rules, position = table.rules, table.actors[0]
    own, shown = table.cards[0, position], table.face_up[0, : rules.players]
    unseen = sorted(set(deck(rules.ranks, rules.suits)) - {*own.tolist(), *shown.ravel().tolist()})
    may_win, may_lose = True, False
    for rival in set(table.live_positions(0)) - {position}:
        up = shown[rival][shown[rival] != NO_CARD]
        hidden = card_sets(unseen, 4 - len(up))
        levels = hand_levels(rules.ranking, np.hstack([np.tile(up, (len(hidden), 1)), hidden]))
        wins_ties = rules.ties == "split" or position < rival
        loses = levels >= hand_levels(rules.ranking, own) + wins_ties
        may_win, may_lose = may_win and not loses.all(), may_lose or loses.any()
    return may_win, may_lose


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("austrian", players=3),
        Rules.preset("austrian", players=2, ranks=3, ties="split", opening="bet-or-pass"),
        Rules.preset("hungarian", players=3, ranks=4, suits=3),
        Rules(players=3, ranks=4, suits=3),
        Rules(players=2, ranks=4, suits=2, ties="split"),
    ],
    ids=str,
)
def test_just_the_dominated_moves_are_left_out(rules):
    rng, left_out, bettors = np.random.default_rng(0), set(), observation_layout(rules).bettor
    tables = Batch.draw(rules, 400, rng)
    while len(rows := np.flatnonzero(tables.legal)):
        late = tables.take(rows[tables.phases[rows] == BETTING])
        seen, masks = late.observe(late.rows)
        allowed = own_undominated(rules, seen, masks)
        for row, expected in enumerate(masks.copy()):
            table = late.take(np.array([row]))
            (may_win, may_lose), paid = outlook(table), table.paid[0, table.actors[0]]
            expected[PASS] &= may_lose
            bets = seen[row, bettors].reshape(-1, rules.players)[rules.early_bets :].sum()
            if expected[CALL] and table.act(table.rows, [CALL])[1][0]:
                is_free = table.paid[0, late.actors[row]] == paid
                expected[CALL] = (may_win or is_free) and (may_lose or not expected[FIRST_RAISE])
            elif bets and not rules.face_up and rules.max_raises - bets < 2:
                expected[CALL] &= may_win
            assert allowed[row].tolist() == expected.tolist()
            left_out |= {(action, may_win) for action in np.flatnonzero(masks[row] & ~expected)}
        tables.act(rows, random_actions(tables.observe(rows)[1], rng))
    assert left_out == {(PASS, True), (CALL, True), (CALL, False)}


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("austrian", players=2, max_raise=1),
        Rules.preset("hungarian", players=3, max_raise=1, ranks=4, suits=3),
    ],
    ids=str,
)
def test_expert_search_makes_no_dominated_move_even_after_random_play(rules):
    rng, agent, open_to_them = np.random.default_rng(0), load("expert-search", rules), 0
    tables = Batch.draw(rules, 60, rng)
    while len(rows := np.flatnonzero(tables.legal)):
        seen, masks = tables.observe(rows[tables.phases[rows] == BETTING])
        allowed = own_undominated(rules, seen, masks)
        if len(asked := np.flatnonzero((masks & ~allowed).any(axis=1))):
            assert not agent.probabilities(seen[asked], masks[asked])[~allowed[asked]].any()
            open_to_them += len(asked)
        tables.act(rows, random_actions(tables.observe(rows)[1], rng))
    assert open_to_them > 0


def test_a_dominated_moves_chance_goes_to_the_least_move_that_is_no_worse():
    rules, rng, moved = Rules.preset("austrian", players=2), np.random.default_rng(0), set()
    tables = Batch.draw(rules, 2000, rng)
    while len(rows := np.flatnonzero(tables.legal)):
        seen, masks = tables.observe(rows[tables.phases[rows] == BETTING])
        for action in (PASS, CALL):
            asked = masks[:, action]
            answers = np.eye(rules.num_actions)[[action] * asked.sum()]
            replace_dominated(rules, seen[asked], masks[asked], answers)
            assert (answers[masks[asked]] == 1).sum() == asked.sum()
            moved |= {(action, each) for each in answers.argmax(axis=1).tolist() if each != action}
        tables.act(rows, random_actions(tables.observe(rows)[1], rng))
    assert moved == {(PASS, CALL), (PASS, FIRST_RAISE), (CALL, PASS), (CALL, FIRST_RAISE)}


def extreme_spots(rules, rng):
    """Yield decisions of the last round after random play, often with the best or worst hands."""
    tables, hands = Batch.draw(rules, 4000, rng), hand_classes(rules).hands
    while len(rows := np.flatnonzero(tables.legal)):
        late = tables.take(rows[tables.phases[rows] == BETTING])
        if not rules.face_up:
            late.give(late.actors, hands[rng.choice([*range(60), *range(-20, 0)], len(late))])
        yield late.observe(late.rows)
        masks = tables.observe(rows)[1]
        tables.act(rows, random_actions(masks, rng))


@pytest.mark.parametrize("game", GAMES)
def test_no_expert_makes_a_dominated_move_even_after_random_play(game):
    rules, open_to_it = GAMES[game], 0
    expert = load("expert", rules)
    for seen, masks in extreme_spots(rules, np.random.default_rng(0)):
        allowed = own_undominated(rules, seen, masks)
        assert not expert.probabilities(seen, masks)[~allowed].any()
        open_to_it += (masks & ~allowed).sum()
    assert open_to_it > 50


def test_the_hungarian_expert_does_not_call_a_raise_with_the_worst_hand():
    def chance_to_call(spec):
        line = "viso,viso,check,check,bet 1,call,raise 1"
        flags = f"--rules hungarian --players 3 --cards '8l 7h 8a 7b' --moves '{line}' --json"
        moves = ferbl(f"advise {spec} {flags}").json["actions"]
        return next(each["probability"] for each in moves if each["move"] == "call 1")

    assert chance_to_call("expert-v2") > 0.3
    assert chance_to_call("expert") == 0


def test_a_guarded_table_is_measured_as_it_plays_and_is_stored_with_its_guard(tmp_path):
    rules = Rules.preset("heads-up", max_raise=1, max_raises=2)
    table = VectorCFR(rules).agent()
    table.weights[:] = np.random.default_rng(0).integers(1, 9, len(table.weights))
    unguarded, table.is_guarded = exploit(table).nash_conv, True
    save(table, tmp_path / "table")
    guarded = exploit(tmp_path / "table").nash_conv
    assert guarded == pytest.approx(exploit(Opaque(table), rules).nash_conv, abs=1e-7)
    assert abs(guarded - unguarded) > 1e-4
