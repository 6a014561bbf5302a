import collections
import functools

import numpy as np
import pytest

import naive
from brute_force import ORDERS, BruteForce
from ferbl_agents.policies.table import OrderedTableAgent
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import states_below
from ferbl_env import Rules, observation_layout
from ferbl_env.hands import ACE, strength
from rules_study import play_stats, rankings

SMALL = Rules(players=3, ante=1, max_raise=1, max_raises=2, ranks=3)
DEALS = 40_000


class Tally(BruteForce):
    """Counts the play statistics over every deal, with the naive rules."""

    def __init__(self, rules, agent):
        super().__init__(rules, [agent] * rules.players)
        at = observation_layout(rules).strength.start
        for game in self.games[0]:
            while game.view(0).phase != "betting":
                game.apply(naive.CALL)
        self.weak = np.array([g.observe(0)[at] < 0.5 for g in self.games[0][:: len(ORDERS)]])
        self.levels = {name: self._levels(name)[self.deals] for name in naive.LEVELS}
        self.counts = collections.Counter()
        self.shown = collections.Counter()
        self.forced = np.zeros((2, len(self.dealt)))  # by hand: its chance, and its earnings
        self.values_and_gains()

    def _levels(self, ranking):
        keys = [naive.hand_key(list(hand), ranking) for hand in self.hands]
        return np.array([sorted(set(keys)).index(key) for key in keys])

    def winners(self, ranking, seats):
        return np.array(seats)[self.levels[ranking][:, seats].argmax(axis=1)]

    def _at_end(self, actions, reach):
        by_hand = [r.reshape(-1, len(ORDERS)).mean(axis=1) for r in reach]
        chance = np.prod([by_hand[s][self.deals[:, s]] for s in self.seats], axis=0)
        chance /= len(self.deals)
        entered = list(self.seats)
        for done, action in enumerate(actions):
            game = self._oracle(0, actions[:done])
            if game.phase == "entry" and action == naive.PASS:
                entered.remove(game.seat)
            if game.phase == "betting" and action > naive.CALL:
                self.counts["bets"] += chance.sum()
                self.counts["bluffs"] += chance @ self.weak[self.deals[:, game.seat]]
        game = self._oracle(0, actions)
        self.counts["entries"] += chance.sum() * len(entered)
        self.counts["contests"] += chance.sum() * (len(entered) > 1)
        if shown := game.shown[0]:
            self.counts["showdowns"] += chance.sum()
            differ = self.winners("czech", shown) != self.winners("austrian", shown)
            levels = self.levels["czech"][:, shown]
            self.shown["czech and austrian"] += chance @ differ
            self.shown["tied"] += chance @ ((levels.max(axis=1) == levels.T).sum(axis=0) > 1)
        else:
            robbed = self.winners(self.rules.ranking, entered) != game.live.index(True)
            self.counts["steals"] += chance @ robbed
        values = super()._at_end(actions, reach)
        if actions[0] == naive.PASS:
            held = np.bincount(self.deals[:, 1], chance).repeat(len(ORDERS)) / len(ORDERS)
            self.forced += held, values[1] * reach[1]
        return values


def moves(states):
    """The action and the seat of each row that an ordered table has for these decisions."""
    rows, actions = np.nonzero(states.observe(states.rows)[1])
    return actions, states.actors[rows]


@functools.cache
def counted(rules):
    """A random table and its tally. It bets and passes so much that some forced hands lose."""
    match, classes, rng = match_tree(rules), hand_classes(rules), np.random.default_rng(0)
    early_actions, early_seats = moves(match.early.states)
    early = 0.2 + rng.random((rules.players + len(early_actions), len(classes.pairs)))
    actions, seats = moves(states_below(match.leaves))
    late = 0.2 + rng.random((len(actions), len(classes.hands)))
    aces = (classes.hands // 4 == ACE).sum(axis=1)
    early[rules.players :][(early_actions == naive.CALL) & (early_seats == 2)] *= 30
    late[actions == naive.PASS] *= np.where(aces < 2, 1000, 0.2)
    late[actions > naive.CALL] *= 10
    late[(actions == naive.CALL) & (seats == 2)] /= 5
    agent = OrderedTableAgent(rules, early, late)
    return agent, Tally(rules, agent)


@pytest.mark.parametrize("rules", [SMALL, SMALL.replace(opening="check", ties="split", ante=0)])
def test_play_statistics_agree_with_a_walk_over_every_deal(rules):
    agent, tally = counted(rules)
    assert min(tally.counts.values()) > 0.02
    assert play_stats.exact(rules, agent) == pytest.approx(tally.counts, abs=1e-9)
    for name, (mean, margin) in play_stats.sampled(rules, agent, DEALS, 0).items():
        assert abs(mean - tally.counts[name]) < 2 * margin < mean / 5


def test_the_forced_viso_agrees_with_a_walk_over_every_deal():
    agent, tally = counted(SMALL)
    chances, earned = (np.bincount(tally.first_pair, row) for row in tally.forced)
    savings = -SMALL.ante * chances - earned
    assert savings.min() < 0 < savings.max()
    assert play_stats.forced_viso(agent) == pytest.approx(
        {"forced": chances.sum(), "saved by passing": savings[savings > 0].sum()}, abs=1e-9
    )


@pytest.mark.parametrize("group", [("czech",), *rankings.GROUPS])
def test_common_wins_agree_with_a_walk_over_every_deal(group):
    winners = np.array([counted(SMALL)[1].winners(name, [0, 1, 2]) for name in group])
    expected = [(winners == seat).all(axis=0).mean() for seat in range(3)]
    assert rankings.common_wins(SMALL, group) == pytest.approx(expected, abs=1e-12)


def test_disputed_showdowns_agree_with_a_walk_over_every_deal():
    agent, tally = counted(SMALL)
    found = rankings.disputed_showdowns(agent, DEALS, 0)
    for name, chance in tally.shown.items():
        share, margin = found[name]
        assert abs(share - chance / tally.counts["showdowns"]) < 2 * margin < share / 5


def test_a_bluff_is_what_tournaments_call_one():
    rules = Rules(players=3)
    weak = play_stats.is_weak(rules)
    assert weak[strength("Ah 8h 7b 7l")]  # 19 points, of strength 0.44
    assert not weak[strength("Ah 9h 7b 7l")]
