"""Hands that cannot lose a showdown. Passing one is never right, however rare the spot.

The solvers and the older networks keep to this. `dominated` has the wider guard of newer agents.
"""

import numpy as np

from ferbl_agents.policies.dominated import face_up_outlooks
from ferbl_agents.policies.observations import hidden_cards, in_last_round
from ferbl_agents.tree.hand_classes import HandClasses, hand_classes
from ferbl_agents.tree.public_tree import Tree
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import MAX_LEVELS
from ferbl_env.hand_arrays import hand_levels
from ferbl_env.layout import observation_layout
from ferbl_env.rules import PASS, Rules


def keep_in_tree(tree: Tree, policy: Floats) -> None:
    """Move each sure winner's chance of passing to the next action, in [sequences, C or levels].

    A column that stands for a level does not pass if any of its hands is a sure winner.
    """
    firsts, positions = tree.decisions["start"], tree.decisions["position"]
    earlier = tree.states.live & ((1 << positions) - 1) != 0
    may_pass, classes = tree.actions[firsts] == PASS, hand_classes(tree.rules)
    margins = _margins(classes) if policy.shape[1] == len(classes.hands) else _by_level(classes)
    for loses_ties in (False, True):
        rows = firsts[may_pass & ((earlier & (tree.rules.ties == "first")) == loses_ties), None]
        columns = np.flatnonzero(margins >= loses_ties)
        policy[rows + 1, columns] += policy[rows, columns]
        policy[rows, columns] = 0


def keep_in_answers(
    rules: Rules, observations: Floats, masks: Bools, answers: Floats, also: Bools | None = None
) -> None:
    """Move each sure winner's chance of passing to the next legal action, in `answers` [B, A].

    Without face-up cards this goes by level, as `keep_in_tree` does. The rows that `also` [B] marks
    count as sure winners too.
    """
    rows = np.flatnonzero(in_last_round(rules, observations) & (answers[:, PASS] > 0))
    sure = _cannot_lose(rules, observations[rows])
    rows = rows[sure if also is None else sure | also[rows]]
    answers[rows, PASS + 1 + masks[rows, PASS + 1 :].argmax(axis=1)] += answers[rows, PASS]
    answers[rows, PASS] = 0


def _cannot_lose(rules: Rules, observations: Floats) -> Bools:
    hidden = hidden_cards(rules, observations)
    if rules.face_up:
        return ~face_up_outlooks(rules, observations, hidden[:, None]).may_lose[:, 0]
    at, classes = observation_layout(rules), hand_classes(rules)
    margins = np.full(MAX_LEVELS, -1)
    margins[classes.levels] = _by_level(classes)[classes.level_columns]
    is_earlier = observations[:, at.position].cumsum(axis=1) == 0
    loses_ties = (observations[:, at.live] * is_earlier).any(axis=1) & (rules.ties == "first")
    return np.asarray(margins[hand_levels(rules.ranking, hidden)] >= loses_ties)


def _margins(classes: HandClasses) -> Ints:
    """Return [C]: each hand's level less the highest that the other cards can make."""
    return np.asarray(classes.levels - classes.rivals_levels[1])


def _by_level(classes: HandClasses) -> Ints:
    return np.maximum.reduceat(_margins(classes), classes.level_starts[:-1])
