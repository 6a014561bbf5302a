"""One position's response to one deal: backward from the last rounds to the first decision."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.leaks import Mistake, mistakes_in
from ferbl_agents.evaluation.methods.planning.boards import estimate_gains
from ferbl_agents.evaluation.methods.planning.plan import NO_CHOICE, Choices, Plan
from ferbl_agents.evaluation.methods.planning.responder import LeafValues, Responder
from ferbl_agents.ranges.forest import Forest, has_a_stake
from ferbl_agents.ranges.stages import Kinds, early_stage, growth, kinds_stage
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import class_holdings
from ferbl_agents.tree.match_tree import DealStart, tables_at
from ferbl_agents.tree.public_tree import first_state
from ferbl_agents.tree.sequence_form import best_response
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import OVER, Batch
from ferbl_env.rules import Rules

_LEAST_CHANCE = 1e-5  # of a line that is followed
_MOST_EARLY_WIDTH = 200
_TRUST = 4  # a move is kept where the lines that were cut short are so many times less likely
_BOARDS_A_CHOICE = 2  # times `_TRUST` must lie below a decision whose move is kept
_DOUBT = 1.0  # standard errors by which a move must beat the agent's own


class _Draws(NamedTuple):
    """The leaves of the forest on two cards."""

    tables: Batch
    sequences: Ints  # [leaves, positions]
    chances: Floats  # that the rivals play to each, or 0 where no last round matters


class DealPlanner:
    """Adds a response to the deal `start` to a `plan`. Its `mistakes` count with the `weight`."""

    def __init__(
        self, rules: Rules, start: DealStart, weight: float, responder: Responder, plan: Plan
    ) -> None:
        self._rules, self._start, self._weight, self._responder = rules, start, weight, responder
        self._position, self._plan, self.mistakes = responder.position, plan, list[Mistake]()
        self._pairs, self._kinds = early_stage(rules), kinds_stage(rules)
        self._growth = growth(hand_classes(rules), self._kinds)

    def respond(self, width: int, has_time: Callable[[], bool], rng: np.random.Generator) -> float:
        """Return the value, from `width` lines at each depth and any boards that time allows."""
        rules, responder, prior = self._rules, self._responder, self._pairs.prior
        root = tables_at(first_state(rules), np.zeros(1, np.int64), self._start)
        ranges, early_width = np.tile(prior, (1, rules.players, 1)), min(width, _MOST_EARLY_WIDTH)
        least = np.inf if root.drawn[0] else _LEAST_CHANCE
        early = responder.forest(self._pairs, root, ranges, least, early_width)
        reach = early.reach @ self._growth
        leaves = responder.leaf_values(early, self._kinds, reach, self._everyone(1))
        draws = self._draws(early)
        if not draws.chances.any():
            batches, cutoff = [leaves], 0.0
        elif rules.face_up:
            batches, cutoff = self._over_boards(early, leaves, draws, width, has_time, rng)
        else:
            batches, cutoff = self._over_last_rounds(leaves, draws, reach, width)
        count = early.tree.count_of(self._position)
        values = np.array([each.by_sequence(count) @ self._growth.T for each in batches])
        return self._respond_early(early, values, max(cutoff, early.cutoff))

    def _draws(self, early: Forest) -> _Draws:
        tables, position = early.tree.terminal_states(), self._position
        sequences = early.tree.terminals["sequences"][:, : self._rules.players]
        goes_on = (tables.drawn != 0) & (tables.phases != OVER) & has_a_stake(tables, position)
        if self._rules.face_up:  # a seat that has passed has no pair to show
            goes_on &= tables.live >> position & 1 == 1
        chances = np.delete(early.masses[sequences], position, axis=1).prod(axis=1)
        return _Draws(tables, sequences, chances * goes_on)

    def _over_last_rounds(
        self, leaves: LeafValues, draws: _Draws, reach: Floats, width: int
    ) -> tuple[list[LeafValues], float]:
        """Value the likeliest leaves by a response to their last rounds, and keep its moves.

        Also return the greatest chance of a line that was cut short.
        """
        (tables, sequences, chances), stage = draws, self._kinds
        rows = np.argsort(-chances, kind="stable")[: min(width, np.count_nonzero(chances))]
        responder, position, ranges = self._responder, self._position, reach[sequences[rows]]
        late = responder.forest(stage, tables.take(rows), ranges, _LEAST_CHANCE, width)
        found = responder.leaf_values(late, stage, late.reach, self._everyone(len(rows)))
        values = found.by_sequence(late.tree.count_of(position))
        decisions = late.tree.own_decisions[position]
        chosen = (
            best_response(decisions, values) * late.tree.actions[late.tree.rows[position], None]
        )
        if len(decisions):
            actions = np.add.reduceat(chosen, decisions["start"], dtype=np.int8)
            self._keep(late, stage, values, actions, late.cutoff)
        leaves.values[rows] = values[: len(rows)]
        return [leaves], max(late.cutoff, float(np.delete(chances, rows).max(initial=0)))

    def _over_boards(
        self,
        early: Forest,
        leaves: LeafValues,
        draws: _Draws,
        width: int,
        has_time: Callable[[], bool],
        rng: np.random.Generator,
    ) -> tuple[list[LeafValues], float]:
        """Add to the leaves' values what each batch of boards says that the last round gains."""
        rows = np.flatnonzero(draws.chances)
        tables = draws.tables.take(rows)
        sequences, chances = draws.sequences[rows], draws.chances[rows]
        reach = early.reach[sequences] / early.masses[sequences, None] / self._pairs.prior
        found = estimate_gains(self._responder, tables, reach, chances, width, has_time, rng)
        self._plan.showings[self._position] = found.showing
        batches = [leaves._replace(values=leaves.values.copy()) for _ in found.gains]
        for batch, gains in zip(batches, found.gains, strict=True):
            batch.values[rows] += gains * leaves.chances[rows]
        return batches, _BOARDS_A_CHOICE * float(chances.sum()) / found.boards

    def _respond_early(self, early: Forest, values: Floats, cutoff: float) -> float:
        """Back up `values` [batches, sequences, P], and leave the agent's play where that gains."""
        rows, decisions = early.tree.rows[self._position], early.tree.own_decisions[self._position]
        policy, moves = early.policy[rows], early.tree.actions[rows]
        actions = np.empty((len(decisions), values.shape[2]), np.int8)
        is_trusted = self._is_trusted(early, cutoff)
        for number, (_, parent, start, stop) in reversed(list(enumerate(decisions.tolist()))):
            own = (values[:, start:stop] * policy[start:stop]).sum(axis=1)
            gains = values[:, start:stop] - own[:, None]
            errors = gains.std(axis=0) / np.sqrt(max(len(gains) - 1, 1))
            clear = gains.mean(axis=0) - _DOUBT * errors
            best, leaves = clear.argmax(axis=0), (clear.max(axis=0) > 0) & is_trusted[number]
            actions[number] = np.where(leaves, moves[start + best], NO_CHOICE)
            values[:, parent] += own + leaves * gains[:, best, np.arange(len(best))]
        self._keep(early, self._pairs, values.mean(axis=0), actions, cutoff)
        return float(values[:, 0].mean(axis=0) @ self._pairs.prior)

    def _keep(
        self, forest: Forest, stage: Kinds, values: Floats, actions: Ints, cutoff: float
    ) -> None:
        """Keep the `actions` that can be trusted, and the mistakes that the agent makes there."""
        tree, position, is_trusted = forest.tree, self._position, self._is_trusted(forest, cutoff)
        tables = tree.states.take(tree.numbers[position][is_trusted])
        self._plan.choices.append(Choices(tables, actions[is_trusted]))
        reach = forest.reach.copy()
        for _, _, start, stop in tree.decisions[tree.numbers[position][~is_trusted]].tolist():
            reach[start:stop] = 0
        holdings = class_holdings(hand_classes(self._rules), np.float32)
        ranges = np.ones((self._rules.players, stage.width), np.float32)
        subgame = Subgame(tree, holdings._replace(cards=stage.cards[None]), ranges, reach)
        self.mistakes += mistakes_in(subgame, self._start, position, values, self._weight)

    def _is_trusted(self, forest: Forest, cutoff: float) -> Bools:
        return np.asarray(forest.chances[forest.tree.numbers[self._position]] >= _TRUST * cutoff)

    def _everyone(self, count: int) -> Ints:
        return np.full(count, 2**self._rules.players - 1)
