"""`GameTree`: the solver's own tree, for users' algorithms."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ferbl_agents.entrants import EntrantLike, resolve_seats
from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.exploitability import exploit
from ferbl_agents.evaluation.methods.exact import MAX_SEATS
from ferbl_agents.evaluation.result import BOUNDS, EXACT
from ferbl_agents.evaluation.strategies import GivenArrays, Strategy, asked_policy
from ferbl_agents.evaluation.strategy_values import METHODS, MODEL, StrategyValues
from ferbl_agents.memory import GIGABYTE, free_memory, usable_memory
from ferbl_agents.policies.table import BYTES_PER_SEQUENCE, Part, make_table
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.decisions import EARLY, Block, Decision, DecisionList
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_agents.tree.sequence_form import reach_of
from ferbl_env.arrays import Floats
from ferbl_env.cards import HAND_SIZE, NAMES, deck, parse_cards
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief, unknown, whole_number
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules, as_rules
from ferbl_env.threads import in_order, one_library_thread

_MAX_SAMPLES = 10**9
_ARRAYS = 2  # a strategy and its values


class ModelWarning(UserWarning):
    """A tree's values come from the shared-cards model, which its caller did not ask for."""


class GameTree:
    """A game without face-up cards in sequence form, as arrays over all hands.

    A *strategy* is a list with an array `[actions, hands]` for each of `decisions`, whose columns
    are probabilities. It holds the play of every position. In a match whose pots can be carried,
    each deal and carried pot has its own decisions. Any other match is one deal, played again and
    again.

    Args:
        rules: The rules, or the name of a preset.
        method: How values are found. "exact" is the default at two and three seats, and covers no
            others. In the "model", which is the default beyond, rivals avoid one's own cards but
            may share cards with each other. "sampled" is unbiased, and deals afresh at each call.
        samples: About how many deals of the rivals' cards a sampled call takes, for each deal.
        seed: It fixes those deals.
        dtype: The arrays' type. With float32, they take half the memory and are quicker.

    Attributes:
        decisions: Every `Decision`. Each comes after all that lead to it.
        method: The method that is in use.
    """

    def __init__(
        self,
        rules: Rules | str,
        method: str | None = None,
        *,
        samples: int = 10_000,
        seed: int = 0,
        dtype: DTypeLike = np.float64,
    ) -> None:
        if dtype not in (np.float32, np.float64, "float32", "float64"):
            raise InputError(f"dtype must be float32 or float64, not {brief(dtype)}")
        self._dtype = np.dtype(dtype)
        self.rules, self._seed = as_rules(rules), checked_seed(seed)
        samples = whole_number("samples", samples, 1, _MAX_SAMPLES)
        self._game = self.rules if self.rules.can_carry else self.rules.replace(deals=1)
        _check_size(self._game, self._dtype.itemsize)
        self.method = _chosen_method(self.rules, method)
        self._match, self._classes = match_tree(self._game), hand_classes(self._game)
        listed = DecisionList(self._match)
        self.decisions: tuple[Decision, ...] = tuple(listed.decisions)
        self._blocks = [block for block in listed.blocks.values() if len(block.tree.decisions)]
        self._values = StrategyValues(listed, self.method, samples, self._seed, self._dtype)

    def __repr__(self) -> str:
        return (
            f"<GameTree of {self.rules}: {len(self.decisions):,} decisions, {self.method} values>"
        )

    def uniform(self) -> Strategy:
        """Return the strategy that plays every legal action equally often."""
        shapes = ((len(each.actions), len(each.hands)) for each in self.decisions)
        return [np.full(shape, 1 / shape[0], self._dtype) for shape in shapes]

    @one_library_thread()
    def strategy(self, agent: EntrantLike | Sequence[EntrantLike]) -> Strategy:
        """Return the strategy of `agent`: a spec or an object for all seats, or one for each.

        An agent may also use which two cards came first. The strategy is then its mean play, which
        wins the same against anyone.
        """
        seats = resolve_seats(agent, self._game)
        if bots := [entrant.name for entrant in seats if entrant.agent is None]:
            raise InputError(
                f"a strategy needs probabilities, and {bots[0]} is a bot that only acts"
            )
        profile = Profile(self._match, [each.agent for each in seats if each.agent], np.float64)
        arrays: list[Any] = [None] * len(self.decisions)
        for block in self._blocks:
            for position in block.tree.deciders:
                policy = asked_policy(profile, block, position)
                block.put(position, policy.astype(self._dtype), arrays)
        return arrays

    def agent(self, strategy: Strategy) -> Agent:
        """Return an agent that plays `strategy`. Every command takes it, and `save` stores it."""
        given = GivenArrays(strategy, self.decisions)

        def part(block: Block) -> Part:
            weights = np.zeros((block.tree.num_sequences, self._width(block)))
            for position, rows in enumerate(block.tree.rows):
                given.policy(block, position, weights[rows])
            return Part(block.tree, block.start, weights)

        return make_table(self._game, in_order(part, self._blocks))

    def nash_conv(self, strategy: Strategy) -> float:
        """Return the NashConv of `strategy` in the real game, in visos a deal.

        It is exact at two and three seats. Beyond, it is the upper bound that `exploit` finds.
        """
        agent = self.agent(strategy)
        if self.rules.players <= MAX_SEATS:
            memory = max(usable_memory(), costs.DEFAULT_MEMORY) / GIGABYTE
            return exploit(agent, self._game, method=EXACT, memory=memory).nash_conv
        found = exploit(agent, self._game, method=BOUNDS, seed=self._seed)
        if (upper := found.nash_conv_bounds[1]) is None:
            raise InputError(f"exploit finds no upper bound for {self.rules}")
        return upper

    def reach(self, strategy: Strategy) -> list[Floats]:
        """Return `[hands]` for each decision: its position's chance of playing to it.

        That is its chance under `strategy`. On four cards, it is the mean over the six ways in
        which a hand can have begun.
        """
        given = GivenArrays(strategy, self.decisions)
        arrays: list[Any] = [None] * len(self.decisions)
        on_two = functools.cache(functools.partial(self._values.early_reach, given))

        def fill(job: tuple[Block, Floats]) -> None:
            block, early = job
            for position in block.tree.deciders:
                decisions = block.tree.own_decisions[position]
                if block.leaf == EARLY:
                    rows = early[block.tree.rows[position]].astype(self._dtype)
                    found = rows[decisions["parent"]]
                else:
                    shape = block.tree.count_of(position), self._width(block)
                    rows = np.empty(shape, self._dtype)
                    reach_of(decisions, given.policy(block, position, rows), rows)
                    last = self._match.leaf_sequences(block.leaf)[position]
                    found = rows[decisions["parent"]]
                    found *= self._classes.lift(early[None, last])
                for number, row in zip(block.numbers(position), found, strict=True):
                    arrays[number] = row

        list(in_order(fill, ((block, on_two(block.start)) for block in self._blocks)))
        return arrays

    def counterfactual_values(self, strategy: Strategy, position: int) -> list[Floats | None]:
        """Return [actions, hands] for each decision of `position`, and None for the others.

        An entry is what the position wins in the deal if it plays that action and then follows
        `strategy`, times the chance that it holds that column and the rivals come to the decision.
        In a match that chance counts from the start of the deal, and a pot that is carried on adds
        what it is worth to the seat in the rest of the match.
        """
        given = GivenArrays(strategy, self.decisions)
        return self._values.counterfactual(given, self._checked(position))

    def counterfactual_reach(self, strategy: Strategy, position: int) -> list[Floats | None]:
        """Return `[hands]` for each decision of `position`, and None for the others.

        An entry is the chance that the position holds that column and that the rivals, playing
        `strategy`, come to the decision. Divide `counterfactual_values` by it to get visos.
        """
        return self._values.chances(GivenArrays(strategy, self.decisions), self._checked(position))

    def terminal_values(self, plan: Sequence[Floats], position: int) -> list[Floats | None]:
        """Multiply the rival's realisation plan by the payoff matrix, in one deal of two seats.

        Args:
            plan: A strategy times its `reach`. Any numbers will do, and only the rival's are read.
            position: The position whose values are wanted.

        Returns:
            Arrays shaped as in `counterfactual_values`, which count only the deals in which an
            action is the position's last. They have a constant part, from the deals in which the
            rival never acts.
        """
        if (self._game.players, self._game.deals) != (2, 1):
            raise InputError(f"a payoff matrix needs two seats and one deal, unlike {self.rules}")
        given = GivenArrays(plan, self.decisions, "plan")
        return self._values.terminal(given, self._checked(position))

    def column(self, cards: str | Sequence[str]) -> int:
        """Return the column of two or four `cards`, such as "Ah Kh"."""
        held = parse_cards(cards)
        if len(held) not in (2, HAND_SIZE) or len(set(held)) < len(held):
            raise InputError(f"a hand is two or four different cards, not {brief(cards)}")
        for card in set(held) - set(deck(self.rules.ranks, self.rules.suits)):
            raise InputError(f"the deck of {self.rules} has no {NAMES[card]}")
        lookup = self._classes.pair_class if len(held) == 2 else self._classes.hand_class
        return int(lookup(np.array([sum(1 << card for card in held)]))[0])

    @functools.cached_property
    def first_pairs(self) -> Floats:
        """The chance that each column of four cards began as each of two, `[fours, twos]`."""
        return self._classes.lift(np.eye(len(self._classes.pairs))).T

    def _checked(self, position: int) -> int:
        return whole_number("position", position, 0, self.rules.players - 1)

    def _width(self, block: Block) -> int:
        return len(self.decisions[block.first].hands)


def _chosen_method(rules: Rules, method: str | None) -> str:
    is_small = rules.players <= MAX_SEATS
    if method is None and not is_small:
        warnings.warn(
            f"at {rules.players} seats values come from the shared-cards model, which is close but "
            "not exact; pass method='model', or method='sampled' for unbiased ones",
            ModelWarning,
            stacklevel=3,
        )
    if method is None:
        return EXACT if is_small else MODEL
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == EXACT and not is_small:
        raise InputError(
            f"exact values cover 2 and {MAX_SEATS} seats, not {rules.players}; "
            "pass method='model' or method='sampled'"
        )
    return method


def _check_size(rules: Rules, item_bytes: int) -> None:
    if rules.face_up:
        raise InputError("a GameTree covers only games without face-up cards")
    a_sequence = _ARRAYS * item_bytes * len(hand_classes(rules).hands) + BYTES_PER_SEQUENCE
    free = free_memory()
    needed = tree_size(rules, free // a_sequence).sequences * a_sequence
    if needed <= free and rules.deals > 1:
        needed *= match_tree(rules).count_starts(free / needed)
    if needed > free:
        raise InputError(
            f"the tree of {rules} is too large: a strategy and its values need more than the "
            f"{costs.gigabytes(free)} that are free; lower players, deals, max_raise or max_raises"
        )
