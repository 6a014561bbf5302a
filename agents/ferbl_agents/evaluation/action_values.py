"""`action_values`: what each move is worth, and the one place that chooses how to find that."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.entrants import EntrantLike, resolve
from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.carried_pots import CarriedPots
from ferbl_agents.evaluation.methods import exact
from ferbl_agents.evaluation.request import Request
from ferbl_agents.evaluation.statistics import t_margins, unseen_margin
from ferbl_agents.expert.search_agent import SearchAgent
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.ranges.line import Line
from ferbl_agents.ranges.move_values import BATCHES, Hands, played_values
from ferbl_agents.ranges.tree_values import TreeValues, tree_values
from ferbl_agents.tree.public_tree import subtree_sizes
from ferbl_env.actions import actions_in
from ferbl_env.arrays import Floats
from ferbl_env.cards import HAND_SIZE
from ferbl_env.core import BETTING, Batch, checked_seed
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent
from ferbl_env.rules import PASS
from ferbl_env.threads import one_library_thread
from ferbl_env.views import View, rebuilt_state

_ROUNDING = 1e-9  # a margin below this is none


class ActionValues(NamedTuple):
    """What each action is worth. Both arrays are `[A]`, with NaN for an illegal action.

    Attributes:
        values: Each action's worth, in visos.
        margins: Half of its 95% interval, which is 0 where the worth is exact.
    """

    values: Floats
    margins: Floats


class Estimate(NamedTuple):
    """A mean, whose 95% interval lies within `margin` of `value`."""

    value: float
    margin: float

    @classmethod
    def of(cls, batches: Floats) -> "Estimate":
        """Return the mean of independent `batches`. A single one is exact."""
        count, mean = len(batches), float(batches.mean()) + 0.0
        margin = float(t_margins(batches.var(ddof=1) / count, count)) if count > 1 else 0.0
        return cls(mean, margin * (margin > _ROUNDING))


class Worths(NamedTuple):
    """What the legal moves are worth to some hands."""

    batches: Floats  # [batches, legal actions]; exact values have one batch
    least_margins: Floats  # [legal actions]: for what is so rare that the sample can have missed it

    def estimates(self) -> list[Estimate]:
        found = zip(map(Estimate.of, self.batches.T), self.least_margins.tolist(), strict=True)
        return [Estimate(each.value, max(each.margin, least)) for each, least in found]


def action_values(view: View, agent: EntrantLike, *, seed: int = 0) -> ActionValues:
    """Return the `ActionValues` of a decision, if all seats have played as `agent` and go on so.

    A move's worth is what the seat wins from here to the end of the deal, and what a pot that is
    left over then adds to its winnings in the rest of the match. Without face-up cards it is exact
    wherever `exploit` is, and takes at most as long. It is also exact in the last round of
    `austrian` at two and three seats.

    Args:
        view: The view of the seat to act.
        agent: A spec, or an object with `probabilities`.
        seed: It fixes the sample, where one is needed.
    """
    if not isinstance(view, View):
        raise InputError(f"action_values takes a View, not {brief(view)}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} is not to act, so it has no moves to value")
    entrant = resolve(agent, view.rules)
    if entrant.agent is None:
        raise InputError(f"values need an agent with probabilities, and {entrant.name} is a bot")
    line = Line(Batch(view.rules, rebuilt_state(view)))
    spot = SpotValues(line, entrant.agent, checked_seed(seed), can_wait=True)
    found = np.full((2, view.rules.num_actions), np.nan)
    found[:, list(view.legal_actions)] = np.transpose(spot.of_own_hand().estimates())
    return ActionValues(*found)


class SpotValues:
    """Values the moves at the end of `line`, for any hands of the seat to act.

    Values come in batches, of which exact ones have one. No card that the seat cannot see has any
    effect on them. Unless the caller `can_wait`, a game whose exact values take long is sampled.
    """

    @one_library_thread()
    def __init__(self, line: Line, agent: Agent, seed: int, can_wait: bool = False) -> None:
        table, rules = line.table, line.rules
        self._line, self._seed, self._agent = line, seed, for_playouts(agent, table)
        game = rules if rules.can_carry else rules.replace(deals=1)
        request = Request(game, [agent] * rules.players, 0)
        if not can_wait:
            request = dataclasses.replace(request, seconds=costs.EXACT_VALUING_SECONDS, strict=True)
        self._exploit_is_exact = not exact.obstacle(request)
        # A search at every decision of a match would take too long.
        later = agent.blueprint if isinstance(agent, SearchAgent) else agent
        pots = CarriedPots.of(rules, later, self._exploit_is_exact, seed)
        place = int(table.deal_numbers[0]), int(table.seats(table.rows)[0])
        self._leftover_values = functools.partial(pots.values, later, *place)

    def of_own_hand(self, table: Batch | None = None) -> Worths:
        """Value the cards at the line's table, or at another with the same public history."""
        table = table or self._line.table
        held = table.cards[:, table.actors[0], : HAND_SIZE if table.drawn[0] else 2]
        return self.of([Hands(held.astype(np.int64), np.ones(1))], costs.PLAYED_MOVES_A_HAND)[0]

    @one_library_thread()
    def of(self, groups: Sequence[Hands], moves: int = costs.PLAYED_MOVES_A_GRID) -> list[Worths]:
        """Value each group of hands. Any playouts make about so many `moves` in all."""
        tree = self._on_tree
        means = [tree.mean(group) if tree else None for group in groups]
        missing = [group for group, mean in zip(groups, means, strict=True) if mean is None]
        played = iter(self._played(missing, moves) if missing else ())
        deals = tree.deals if tree else 0
        return [next(played) if mean is None else self._worths(mean, deals) for mean in means]

    def _played(self, groups: Sequence[Hands], moves: int) -> list[Worths]:
        line, table = self._line, self._line.table
        a_deal = int(table.legal[0]).bit_count() * len(table.live_positions(0))
        deals = max(moves // (a_deal * costs.MOVES_A_LIVE_SEAT), BATCHES)
        found = played_values(line, self._agent, groups, self._leftover_values, deals, self._seed)
        return [self._worths(each, deals / len(groups)) for each in found]

    def _worths(self, batches: Floats, deals: float) -> Worths:
        table = self._line.table
        stake = (int(table.pots[0]) + table.rules.max_raise) * (len(batches) > 1)
        stays = np.array(actions_in(int(table.legal[0]))) != PASS
        stays = np.append(stays, True)[: batches.shape[1]]  # for the column of a policy
        return Worths(batches, stays * unseen_margin(stake / max(deals, BATCHES)))

    @functools.cached_property
    def _on_tree(self) -> TreeValues | None:
        """These are every hand's values, unless there is no tree or it would take too long."""
        is_exact = self._exploit_is_exact or self._has_exact_last_round()
        if not self._exploit_is_exact and not self._has_small_tree(is_exact):
            return None
        return tree_values(self._line, self._agent, self._leftover_values, is_exact, self._seed)

    def _has_exact_last_round(self) -> bool:
        table, rules = self._line.table, self._line.rules
        if table.phases[0] != BETTING or rules.players > exact.MAX_SEATS:
            return False
        if rules.players == 2:
            return True
        if rules.can_carry and table.deal_numbers[0] + 1 < rules.deals:
            return False  # the pot's worth is sampled, and each of its batches would need the sum
        (size,) = subtree_sizes(table, costs.MAX_VALUED_DECISIONS)
        return (
            rules.face_up or exact.summing_seconds(rules, size.sequences) <= costs.VALUING_SECONDS
        )

    def _has_small_tree(self, is_exact: bool) -> bool:
        table, rules = self._line.table, self._line.rules
        # The sums beside face-up cards pay a split among three as one between two.
        is_split = rules.players > 2 and rules.ties == "split"
        if rules.face_up and (table.phases[0] != BETTING or is_split):
            return False
        (size,) = subtree_sizes(table, costs.MAX_VALUED_DECISIONS)
        questions = size.decisions * costs.questions_a_decision(self._agent, rules)
        is_worth_more = is_exact or isinstance(self._agent, TableAgent)
        hidden_hands = int(table.drawn[0]).bit_count() * (not rules.face_up)
        is_long_round = table.drawn[0] and size.decisions > costs.MAX_SAMPLED_ROUND_DECISIONS
        return (
            size.decisions <= costs.MAX_VALUED_DECISIONS
            and (is_worth_more or not is_long_round)
            and questions <= costs.MAX_VALUED_QUESTIONS * (5 if is_worth_more else 1)
            and hidden_hands <= costs.MAX_VALUED_HANDS
        )


def for_playouts(agent: Agent, table: Batch) -> Agent:
    """Return `agent`, or if it searches, a form of it that can play this deal out many times."""
    return agent.lookahead(table) if isinstance(agent, SearchAgent) else agent
