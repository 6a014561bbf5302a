"""Exact values over a match, against a recursion on the naive rules and against play."""

import numpy as np
import pytest

from brute_force import ORDERS, BruteForce
from ferbl_agents import exploit, load, save, solve
from ferbl_env import Game, Rules, Tables
from naive import NaiveGame
from players import Quirky

SMALL = {"max_raise": 1, "max_raises": 1}


class Deal(BruteForce):
    """The deal that follows some `earlier` ones, whose cards and `moves` are given.

    Its values run to the end of the match, from where the earlier deals left each seat.
    """

    def __init__(self, rules, agents, later, earlier=(), moves=()):
        self.later, self.earlier, self.moves = later, list(earlier), list(moves)
        super().__init__(rules, agents)

    def totals(self):
        """Return [2, seats]: the values if a seat follows its agent, and if it responds."""
        return np.sum(self._walk([], [np.ones(len(self.dealt))] * len(self.seats)), axis=2)

    def _cards(self, hands):
        return self.earlier + [hands] * (self.rules.deals - len(self.earlier))

    def _game_holding(self, seat, cards):
        rest = [card for card in self.deck if card not in cards]
        hands = [rest[4 * other : 4 * other + 4] for other in self.seats[:-1]]
        hands.insert(seat, cards)
        return Game(self.rules, cards=self._cards(hands))

    def _oracle(self, deal, actions):
        game = NaiveGame(self.rules, self._cards([list(self.hands[h]) for h in self.deals[deal]]))
        for action in [*self.moves, *actions]:
            game.apply(action)
        return game

    def _policy(self, seat, actions):
        return super()._policy(seat, [*self.moves, *actions])

    def _walk(self, actions, reach):
        if len(self._oracle(0, actions).rewards) == len(self.earlier):
            return super()._walk(actions, reach)
        payoffs = np.array([self._payoffs(deal, actions) for deal in self.examples])
        return self._weigh(payoffs[self.pattern.ravel()], reach)

    def _payoffs(self, deal, actions):
        game, number = self._oracle(deal, actions), len(self.earlier)
        paid = np.array([game.rewards[number]] * 2, float)
        if game.done:
            return paid
        # What the next deal has put in the pot by its first decision is always the same.
        if (key := (number + 1, game.pot)) not in self.later:
            cards, moves = game.cards[: number + 1], [*self.moves, *actions]
            self.later[key] = Deal(self.rules, self.agents, self.later, cards, moves).totals()
        return paid + self.later[key]

    def _weigh(self, payoffs, reach):
        held = [
            reach[s].reshape(-1, len(ORDERS)).mean(axis=1)[self.deals[:, s]] for s in self.seats
        ]
        values = np.empty((2, len(self.seats), len(self.dealt)))
        for kind, seat in np.ndindex(values.shape[:2]):
            rivals = np.prod([held[s] for s in self.seats if s != seat], axis=0)
            totals = np.bincount(self.deals[:, seat], payoffs[:, kind, seat] * rivals)
            values[kind, seat] = totals.repeat(len(ORDERS)) / len(ORDERS) / len(self.deals)
        return values


def played(rules, agents, episodes=20_000):
    """Return each seat's mean winnings a deal, and four standard errors of them."""
    tables, rng = Tables(rules, episodes, seed=0), np.random.default_rng(0)
    step, returns = tables.reset(), np.zeros((episodes, rules.players))
    playing = np.ones(episodes, bool)
    while playing.any():
        actions = step.mask.argmax(axis=1)
        for seat, agent in enumerate(agents):
            if (rows := playing & (step.seat == seat)).any():
                chances = agent.probabilities(step.observation[rows], step.mask[rows])
                actions[rows] = (chances / rng.exponential(size=chances.shape)).argmax(axis=1)
        step = tables.step(actions)
        returns[playing] += step.rewards[playing] / rules.deals
        playing &= ~step.done
    return returns.mean(axis=0), 4 * returns.std(axis=0) / episodes**0.5


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("hungarian", {"deals": 2, "ranks": 4, "suits": 2}),
        ("hungarian", {"deals": 2, "ranks": 3, "suits": 3, "ties": "split", "ante": 1}),
        ("czech", {"deals": 3, "ranks": 4, "suits": 2, "ties": "split", "short_entry": "carry"}),
        ("heads-up", {"deals": 2, "ranks": 4, "suits": 2}),
    ],
)
def test_a_recursion_over_every_deal_agrees(preset, options):
    rules, agents = Rules.preset(preset, players=2, **SMALL, **options), [Quirky(0), Quirky(1)]
    following, responding = Deal(rules, agents, {}).totals() / rules.deals
    result = exploit(agents, rules)
    assert result.exact
    assert result.values == pytest.approx(following, abs=1e-10)
    assert result.gains == pytest.approx(responding - following, abs=1e-10)
    assert min(result.gains) > 0.01


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("hungarian", players=2, deals=3, ranks=5, **SMALL),
        Rules.preset("hungarian", players=2, deals=2, ranks=4, ties="split", **SMALL),
        # Only three seats tell which way the first position moves.
        Rules(players=3, deals=2, ranks=4, ties="split", short_entry="carry", **SMALL),
    ],
    ids=str,
)
def test_the_stored_response_earns_its_gain_in_play(rules, tmp_path):
    agents = [Quirky(0), load("raise", rules), load("tight", rules)][: rules.players]
    result = exploit(agents, rules, method="exact")
    values, margins = played(rules, agents)
    assert (np.abs(values - result.values) < margins).all()

    save(result.response, tmp_path / "response")
    for seat in range(rules.players):
        seated = [*agents[:seat], load(tmp_path / "response"), *agents[seat + 1 :]]
        values, margins = played(rules, seated)
        assert abs(values[seat] - result.values[seat] - result.gains[seat]) < margins[seat]
        assert margins[seat] < result.gains[seat]


def test_seats_rotate_between_deals_that_carry_nothing():
    rules, names = Rules(players=3, ranks=4, **SMALL), ["tight", "raise", "loose"]
    by_deal = [exploit(names[deal:] + names[:deal], rules) for deal in range(2)]
    result = exploit(names, rules.replace(deals=2), method="exact")
    for field in ("values", "gains"):
        by_seat = [np.roll(getattr(each, field), deal) for deal, each in enumerate(by_deal)]
        assert getattr(result, field) == pytest.approx(np.mean(by_seat, axis=0), abs=1e-10)


@pytest.mark.parametrize("ties", ["first", "split"])
def test_a_solution_is_as_close_to_equilibrium_as_it_says(ties):
    rules = Rules.preset("hungarian", players=2, deals=2, ranks=4, suits=2, ties=ties, **SMALL)
    solution = solve(rules, target=0.002)
    agents = [solution.agent] * 2
    following, responding = Deal(rules, agents, {}).totals() / rules.deals
    assert (solution.exact, solution.reached_target) == (True, True)
    assert solution.values == pytest.approx(following, abs=1e-9)
    assert solution.nash_conv == pytest.approx((responding - following).sum(), abs=1e-9)
    assert solution.nash_conv <= 0.002
