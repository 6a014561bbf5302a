"""Users' strategies, which have an array for each decision."""

import contextlib
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ferbl_agents.policies.declarations import Dependence, dependence_of
from ferbl_agents.policies.mixtures import is_mixture
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.decisions import EARLY, Block, Decision
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.sequence_form import first_improper, policy_of
from ferbl_agents.tree.subgame import columns_of
from ferbl_env.arrays import Floats
from ferbl_env.errors import InputError, brief

Strategy = list[Floats]


class GivenArrays:
    """Reads a list with an array [actions, hands] for each decision, and says what is wrong."""

    def __init__(self, given: Any, decisions: Sequence[Decision], noun: str = "strategy") -> None:
        if not isinstance(given, list | tuple) or len(given) != len(decisions):
            got = f"one of {len(given):,}" if isinstance(given, list | tuple) else brief(given)
            raise InputError(
                f"a {noun} is a list of {len(decisions):,} arrays, one for each decision, not {got}"
            )
        self._given, self._decisions, self._noun = given, decisions, noun

    def write(self, block: Block, position: int, out: Floats) -> Floats:
        """Fill and return `out` [a position's sequences, hands], but for the empty sequence."""
        numbers, shapes = block.numbers(position), block.shapes[position]
        arrays = [self._given[number] for number in numbers]
        with contextlib.suppress(AttributeError, TypeError):
            if arrays and [array.shape for array in arrays] == shapes:
                np.concatenate(arrays, out=out[1:])  # one call, which lets other threads run
                return out
        row = 1
        for number, array, shape in zip(numbers, arrays, shapes, strict=True):
            out[row : row + shape[0]] = self._checked(number, array, shape)
            row += shape[0]
        return out

    def _checked(self, number: int, given: Any, shape: tuple[int, int]) -> Floats:
        try:
            array = np.asarray(given).astype(np.float64, casting="same_kind")
        except (TypeError, ValueError):
            self._refuse(number, f"must be an array of real numbers, not {brief(given)}")
        if array.shape != shape:
            self._refuse(number, f"must have the shape {shape}, not {array.shape}")
        return array

    def policy(self, block: Block, position: int, out: Floats) -> Floats:
        """Do as `write`, for arrays whose columns must be probabilities."""
        decisions = block.tree.own_decisions[position]
        index, column = first_improper(decisions, self.write(block, position, out))
        if index < len(decisions):
            number = block.numbers(position)[index]
            chances = (f"{each:.6g}" for each in np.asarray(self._given[number])[:, column])
            hand = " ".join(self._decisions[number].hands[column])
            found = f"column {column} ({hand}) has [{', '.join(chances)}]"
            self._refuse(number, f"must have probabilities in each column, but {found}")
        return out

    def _refuse(self, number: int, fault: str) -> NoReturn:
        moves = self._decisions[number].moves
        where = f"after {', '.join(moves)}" if moves else "at the start"
        raise InputError(f"the {self._noun} at decision {number} ({where}) {fault}") from None


def asked_policy(profile: Profile, block: Block, position: int) -> Floats:
    """Return an agent's policy [a position's sequences, hands], also where it never comes.

    One that remembers more than the columns do counts by how often each of its states comes here.
    """
    tree, start, classes = block.tree, block.start, hand_classes(block.tree.rules)
    asker, decisions = profile.asker(start, position), tree.own_decisions[position]
    agent, cards = asker.agent, np.tile(classes.pairs, 2) if block.leaf == EARLY else classes.hands
    weights = asker.weights(tree, cards, prunes=False)
    weights = weights[:, columns_of(tree, len(cards), weights.shape[1])]
    by_order = block.leaf != EARLY and dependence_of(agent, tree.rules) is Dependence.DRAW_ORDER
    if by_order or is_mixture(agent):
        if block.leaf == EARLY:
            reach = profile.early(start)[tree.rows[position]]
        else:
            reach = profile.late(asker, block.leaf, tree)
        above = np.append(0, decisions["parent"].repeat(decisions["stop"] - decisions["start"]))
        weights = np.where(reach[above] > 0, reach, weights)
    return policy_of(decisions, np.ascontiguousarray(weights))
