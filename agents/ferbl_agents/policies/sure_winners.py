"""Hands that cannot lose a showdown. Passing one is never right, however rare the spot."""

import numpy as np

from ferbl_agents.policies.observations import (
    PAIR_MASKS,
    face_up_mask,
    hot_index,
    in_last_round,
    ones_in,
    pair_at,
)
from ferbl_agents.tree.hand_classes import HandClasses, hand_classes
from ferbl_agents.tree.public_tree import Tree
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS, deck
from ferbl_env.core import Config, configure
from ferbl_env.hands import ranking_table
from ferbl_env.jit import inline, kernel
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
    sure, classes = np.empty(len(rows), np.bool_), hand_classes(rules)
    margins = np.zeros(classes.levels[-1] + 1, np.int64)
    margins[classes.levels] = _by_level(classes)[classes.level_columns]
    in_deck = sum(1 << card for card in deck(rules.ranks, rules.suits))
    levels, splits = ranking_table(rules.ranking).levels, rules.ties == "split"
    _mark(configure(rules), levels, margins, ~in_deck, splits, observations, rows, sure)
    rows = rows[sure if also is None else sure | also[rows]]
    answers[rows, PASS + 1 + masks[rows, PASS + 1 :].argmax(axis=1)] += answers[rows, PASS]
    answers[rows, PASS] = 0


def _margins(classes: HandClasses) -> Ints:
    """Return [C]: each hand's level less the highest that the other cards can make."""
    return np.asarray(classes.levels - classes.rivals_levels[1])


def _by_level(classes: HandClasses) -> Ints:
    return np.maximum.reduceat(_margins(classes), classes.level_starts[:-1])


@kernel
def _mark(
    configs: Array,
    levels: Ints,
    margins: Ints,
    missing: int,
    splits: bool,
    observations: Floats,
    rows: Ints,
    sure: Bools,
) -> None:
    config = configs[0]
    at = config.offsets
    for index in range(len(rows)):
        observation = observations[rows[index]]
        position = hot_index(observation, at.position, config.players)
        first, second = pair_at(observation, at.first_cards), pair_at(observation, at.second_cards)
        level, ties_lost_to = levels[first, second], 0 if splits else position
        if config.face_up:
            gone = (
                missing | PAIR_MASKS[first] | PAIR_MASKS[second] | face_up_mask(config, observation)
            )
            sure[index] = _beats_all(config, levels, observation, gone, level, ties_lost_to)
        else:
            loses_ties = ones_in(observation, at.live, ties_lost_to) > 0
            sure[index] = 0 <= level < len(margins) and margins[level] >= loses_ties


@inline
def _beats_all(
    config: Config, levels: Ints, observation: Floats, gone: int, level: int, ties_lost_to: int
) -> bool:
    """Return whether no two cards outside `gone` let a live rival win."""
    at = config.offsets
    position = hot_index(observation, at.position, config.players)
    for rival in range(config.players):
        if rival != position and observation[at.live + rival] > 0:
            theirs = levels[pair_at(observation, at.face_up + rival * NUM_CARDS)]
            bar = level + (rival >= ties_lost_to)
            for pair in range(len(theirs)):
                if theirs[pair] >= bar and not PAIR_MASKS[pair] & gone:
                    return False
    return True
