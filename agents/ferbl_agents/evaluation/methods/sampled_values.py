"""Valuing subgames from sampled deals, for one round of the method `bounds`."""

import functools
import threading
from collections.abc import Iterator

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.induction import ESTIMATE, FIRST_SCORE, UPPER, Answer, Observer, Task
from ferbl_agents.evaluation.methods.allocation import BATCHES, Allocation, Place
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.sampled_deals import SampledDeals, trust_in
from ferbl_agents.tree.sequence_form import best_response, decisions_above, expected, reach_of
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import Payoffs, Subgame, columns_of, unit_payoffs
from ferbl_env.arrays import Floats
from ferbl_env.threads import Scratch

_FITTING_BATCHES = 2  # as many deals as these correct the model, before the response is chosen


class SampledValues:
    """Values subgames from as many of the rivals' deals as `allocation` gives to each.

    `covered` keeps the answers of slow agents from round to round. `seed` is the measurement's seed
    with the round's number, and each task draws from a stream of its own below it.
    """

    batches = BATCHES

    def __init__(
        self,
        profile: Profile,
        covered: dict[Place, Subgame],
        allocation: Allocation,
        seed: tuple[int, int],
        observer: Observer | None,
    ) -> None:
        self._profile, self._covered = profile, covered
        self._allocation, self._seed, self._observer = allocation, seed, observer
        self._model, self._scratch, self._cancelled = SharedCards(), Scratch(), threading.Event()

    def cancel(self) -> None:
        """End the tasks that other threads are still working on, at their next batch."""
        self._cancelled.set()

    def subgames(self, start: DealStart, leftover_values: Floats) -> Iterator[tuple[int, Subgame]]:
        profile, match, covered = self._profile, self._profile.match, self._covered
        holds_reach = costs.holds_reach(match.rules, profile.agents)
        for leaf in match.largest_first:
            if (place := (start, leaf)) in self._allocation.skipped:
                yield leaf, profile.subgame(start, leaf, match.unplayed(leaf))
            elif place in self._allocation.deals:
                subgame = covered.get(place) or profile.subgame(start, leaf, match.late(leaf))
                yield leaf, covered.setdefault(place, subgame) if holds_reach else subgame

    def answer(self, task: Task) -> Answer:
        deals = int(self._allocation.deals[task.start, task.leaf][task.position])
        values = np.zeros((FIRST_SCORE + 2 * BATCHES, task.subgame.ranges.shape[1]))
        if not deals:
            return Answer(values)
        if (task.start, task.leaf) in self._allocation.skipped:
            return self._by_largest_swing(task, deals, values)
        payoffs = task.payoffs()
        decides = task.position in task.subgame.tree.deciders
        if not decides and all(each.is_constant() for each in payoffs):
            task = task._replace(subgame=task.subgame.unplayed())
            payoffs = [each.at_once() for each in payoffs]
        return self._by_sampling(task, payoffs, deals, values)

    def _by_sampling(self, task: Task, payoffs: list[Payoffs], deals: int, out: Floats) -> Answer:
        """Choose a response without the batches, score it on each, and respond to their sum."""
        subgame, position = task.subgame, task.position
        decisions, rows = subgame.tree.own_decisions[position], subgame.tree.rows[position]
        backed_up = self._estimate(task, payoffs[ESTIMATE % len(payoffs)], deals)
        choices = best_response(decisions, backed_up)
        followed = reach_of(decisions, choices, np.empty(choices.shape, np.float32))
        columns = columns_of(subgame.tree, out.shape[1], choices.shape[1])
        root, classes = backed_up[0], hand_classes(subgame.tree.rules)
        out[ESTIMATE] = root if len(root) == out.shape[1] else classes.from_levels(root)

        optimistic = true = np.zeros((len(choices), out.shape[1]), np.float32)
        if len(payoffs) > 1:
            true = np.zeros(optimistic.shape, np.float32)
        reached = np.zeros(len(choices), np.bool_)
        for batch in range(BATCHES):
            score, own = FIRST_SCORE + batch, FIRST_SCORE + BATCHES + batch
            sample = functools.partial(
                self._sample(task, deals, batch).sparse_values, subgame, position
            )
            sequences, values = sample(payoffs[own % len(payoffs)])
            out[own] = expected(values, subgame.reach[rows][sequences], subgame.columns)
            if len(payoffs) > 1:
                true[sequences] += values
                sequences, values = sample(payoffs[score])
            out[score] = expected(values, followed[sequences], columns)
            if len(payoffs) > 1:
                sequences, values = sample(payoffs[UPPER])
            optimistic[sequences] += values
            reached[sequences] = True
        if self._observer and subgame.tree.num_sequences <= costs.CROWDED_SEQUENCES:
            self._observer(task, Payoffs.mean(payoffs[-BATCHES:]), true / BATCHES, BATCHES * deals)
        best_response(decisions_above(decisions, reached), optimistic)
        out[UPPER] = optimistic[0] / BATCHES
        return Answer(out, choices, backed_up) if len(decisions) else Answer(out)

    def _estimate(self, task: Task, payoffs: Payoffs, deals: int) -> Floats:
        """Return the model's values, moved toward those of deals that no batch will see."""
        subgame, position = task.subgame, task.position
        if (task.start, task.leaf) in self._allocation.by_level:
            return self._model.values(subgame.by_level(), position, payoffs)
        values, deals = self._model.values(subgame, position, payoffs), _FITTING_BATCHES * deals
        chances = self._model.values(subgame, position, unit_payoffs(subgame.tree))
        sampled = self._sample(task, deals, BATCHES).values(subgame, position, payoffs)
        values += trust_in(subgame, position, chances, deals) * (sampled - values)
        return values

    def _by_largest_swing(self, task: Task, deals: int, out: Floats) -> Answer:
        """Value a subgame that the rivals seldom reach by the most and the least that it pays."""
        subgame, position, rules = task.subgame, task.position, task.subgame.tree.rules
        root, unit = subgame.tree.root, unit_payoffs(subgame.tree)
        least = most = rules.ante - float(root.paid[0, position])
        if root.live[0] >> position & 1:
            bets, rivals = rules.max_raises * rules.max_raise, int(root.live[0]).bit_count() - 1
            least, most = least - bets, most + int(root.pots[0]) + rivals * bets
        elif rules.can_carry:  # it may pay a penalty, and it shares what stays in the pot
            least, most = least - 1, most + int(root.pots[0]) / rules.players + 1
        for batch in range(BATCHES):
            chances = self._sample(task, deals, batch).values(subgame, position, unit)[0]
            out[FIRST_SCORE + batch] = least * chances
            out[FIRST_SCORE + BATCHES + batch] = most * chances
            out[UPPER] += chances / BATCHES
        slack = (most - least) * out[UPPER]
        out[UPPER] *= most
        return Answer(out, slack=slack)

    def _sample(self, task: Task, deals: int, batch: int) -> SampledDeals:
        if self._cancelled.is_set():
            raise KeyboardInterrupt
        key = (*task.start, task.leaf, task.position, batch, self._seed[1])
        state = np.random.SeedSequence(self._seed[0], spawn_key=key).generate_state(1, np.uint64)
        return SampledDeals(deals, int(state[0]), self._scratch)
