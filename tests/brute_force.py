"""Values and best responses by walking every deal, with payoffs from the naive rules."""

import itertools

import numpy as np

import naive
from ferbl_env import Game
from naive import NaiveGame

ORDERS = [
    (pair, tuple(i for i in range(4) if i not in pair))
    for pair in itertools.combinations(range(4), 2)
]


class BruteForce:
    def __init__(self, rules, agents):
        self.rules, self.agents, self.seats = rules, agents, range(rules.players)
        self.deck = naive.deck(rules.ranks, rules.suits)
        self.hands = list(itertools.combinations(self.deck, 4))
        # Every hand in each of the six ways in which it can arrive.
        self.dealt = [[hand[i] for i in a + b] for hand in self.hands for a, b in ORDERS]
        _, self.first_pair = np.unique(
            [" ".join(cards[:2]) for cards in self.dealt], return_inverse=True
        )
        self.deals = np.array(list(self._deals((), list(enumerate(map(set, self.hands))))))
        keys = [naive.hand_key(list(hand), rules.ranking) for hand in self.hands]
        levels = np.array([sorted(set(keys)).index(key) for key in keys])[self.deals]
        standings = (levels[:, :, None] > levels[:, None, :]).sum(axis=2)
        _, self.examples, self.pattern = np.unique(
            standings, axis=0, return_index=True, return_inverse=True
        )
        self.games = [
            [self._game_holding(seat, cards) for cards in self.dealt] for seat in self.seats
        ]

    def values_and_gains(self):
        following, responding = self._walk([], [np.ones(len(self.dealt))] * len(self.seats))
        values = following.sum(axis=1)
        return values, responding.sum(axis=1) - values

    def _deals(self, chosen, left):
        if len(chosen) == len(self.seats):
            yield chosen
            return
        for number, hand in left:
            yield from self._deals((*chosen, number), [e for e in left if hand.isdisjoint(e[1])])

    def _game_holding(self, seat, cards):
        rest = [card for card in self.deck if card not in cards]
        hands = [rest[4 * other : 4 * other + 4] for other in self.seats[:-1]]
        hands.insert(seat, cards)
        return Game(self.rules, cards=[hands])

    def _oracle(self, deal, actions):
        game = NaiveGame(self.rules, [[list(self.hands[hand]) for hand in self.deals[deal]]])
        for action in actions:
            game.apply(action)
        return game

    def _walk(self, actions, reach):
        """[seat, dealt hand] twice: the value if the seat follows its agent, and if it responds."""
        oracle = self._oracle(0, actions)
        if oracle.done:
            values = self._at_end(actions, reach)
            return values, values
        seat, legal = oracle.seat, oracle.legal_actions()
        policy = self._policy(seat, actions)
        branches = [
            self._walk(
                [*actions, a], [r * policy[:, a] if s == seat else r for s, r in enumerate(reach)]
            )
            for a in legal
        ]
        followed, responded = np.array(branches).swapaxes(0, 1)
        following, responding = followed.sum(axis=0), responded.sum(axis=0)
        following[seat] = (followed[:, seat] * policy[:, legal].T).sum(axis=0)
        known = (
            self.first_pair if oracle.phase in ("entry", "early") else np.arange(len(self.dealt))
        )
        best = np.argmax([np.bincount(known, values) for values in responded[:, seat]], axis=0)
        responding[seat] = responded[best[known], seat, np.arange(len(known))]
        return following, responding

    def _policy(self, seat, actions):
        for game in self.games[seat]:
            game.reset()
            for action in actions:
                game.apply(action)
        observations = np.array([game.observe(seat) for game in self.games[seat]])
        masks = np.array([game.mask() for game in self.games[seat]])
        return self.agents[seat].probabilities(observations, masks)

    def _at_end(self, actions, reach):
        by_pattern = [self._oracle(deal, actions).returns for deal in self.examples]
        payoffs = np.array(by_pattern, float)[self.pattern.ravel()]
        chance = 1 / len(self.deals) / len(ORDERS) ** len(self.seats)
        by_order = [
            reach[seat].reshape(-1, len(ORDERS))[self.deals[:, seat]] for seat in self.seats
        ]
        values = []
        for seat in self.seats:
            rivals = np.prod([by_order[s].sum(axis=1) for s in self.seats if s != seat], axis=0)
            totals = np.bincount(self.deals[:, seat], payoffs[:, seat] * rivals * chance)
            values.append(totals.repeat(len(ORDERS)))
        return np.array(values)
