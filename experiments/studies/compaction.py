"""Making a solved table small enough to ship, by keeping detail only where play goes."""

import numpy as np

from ferbl_agents.evaluation.induction import start_chances
from ferbl_agents.evaluation.methods.allocation import rivals_reach
from ferbl_agents.policies.sure_winners import keep_in_tree
from ferbl_agents.policies.table import Part, TableAgent, make_table
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart, match_tree
from ferbl_agents.tree.public_tree import Tree
from ferbl_agents.tree.sequence_form import policy_of, reach_of
from ferbl_env.arrays import Array, Floats

# How often a seat's rivals must lead to a subgame, for each of its sequences. Below the first it
# goes by level, and below the second it is left to `equity`.
LEAST_BY_CLASS, LEAST_KEPT = 1e-6, 5e-9
_LARGEST = np.iinfo(np.uint8).max
_STEPS = np.array([3, 15, 51, _LARGEST])  # of a probability, which all divide the largest byte
_STEP_BOUNDS = (1e-5, 1e-3, 3e-2)  # of the reach at which the next finer steps begin
# The like for `thinned`, which goes by the reach of a level at one decision.
_THIN_STEP_BOUNDS, _LEAST_THIN_BY_CLASS, _THIN_STEPS = (1e-4, 1e-3, 1e-2), 4e-5, 15
_UNREACHED = 1e-4  # a hand's weight in its level, where its own play never leads


def compacted(table: TableAgent) -> TableAgent:
    """Return the table in bytes, with less detail where a hand or its rivals seldom come."""
    rules, match = table.rules, match_tree(table.rules)
    profile, classes = Profile(match, [table] * rules.players, np.float32), hand_classes(rules)
    parts = []
    for start in match.starts:
        early = _policy(table, match.early, start)
        parts.append(Part(match.early, start, _as_bytes(match.early, early, _LARGEST)))
        for leaf, reached in enumerate(rivals_reach(profile, start).max(axis=1)):
            worth = reached / match.late_sequences[leaf]
            if match.leaves.legal[leaf] and (worth >= LEAST_KEPT or rules.players <= 5):
                pairs = profile.early(start)[match.leaf_sequences(leaf)]
                tree, by_class = match.late(leaf), worth >= LEAST_BY_CLASS or rules.players <= 3
                policy, ranges = _policy(table, tree, start), classes.lift(pairs)
                if policy.shape[1] == classes.num_levels:
                    ranges = pairs @ classes.pairs_of_levels
                arrivals = _arrivals(tree, policy, ranges)
                if policy.shape[1] != classes.num_levels and not by_class:
                    policy, arrivals = _pooled(tree, policy, arrivals)
                steps = _STEPS[np.digitize(arrivals * np.sqrt(reached), _STEP_BOUNDS)]
                parts.append(Part(tree, start, _as_bytes(tree, policy, steps)))
    return make_table(rules, parts)


def thinned(table: TableAgent) -> TableAgent:
    """Return the table of a match in bytes, with detail by how often each decision comes.

    Where one is rare, all the hands of a level play alike, which packs well.
    """
    rules, match, agents = table.rules, match_tree(table.rules), [table] * table.rules.players
    profile, classes, parts = Profile(match, agents, np.float32), hand_classes(rules), []
    for start, chance in start_chances(match, agents).items():
        early = _policy(table, match.early, start)
        parts.append(Part(match.early, start, _as_bytes(match.early, early, _LARGEST)))
        for leaf in np.flatnonzero(match.leaves.legal).tolist():
            tree, pairs = match.late(leaf), profile.early(start)[match.leaf_sequences(leaf)]
            policy = _policy(table, tree, start)
            by_class = policy.shape[1] == len(classes.hands)
            ranges = classes.lift(pairs) if by_class else pairs @ classes.pairs_of_levels
            arrivals = _arrivals(tree, policy, ranges)
            pooled, by_level = _pooled(tree, policy, arrivals) if by_class else (policy, arrivals)
            masses = pairs @ classes.project(classes.hand_chances)
            often = np.sqrt(chance * _rivals_chances(tree, pooled, by_level, masses))[:, None]
            steps = _STEPS[np.digitize(by_level * often, _THIN_STEP_BOUNDS)]
            weights = _as_bytes(tree, pooled, steps)
            if by_class:
                fine, columns = _as_bytes(tree, policy, _THIN_STEPS), classes.level_columns
                is_common = (by_level * often)[:, columns] > _LEAST_THIN_BY_CLASS
                weights = np.where(is_common, fine, weights[:, columns])
            parts.append(Part(tree, start, weights))
    return make_table(rules, parts)


def _rivals_chances(tree: Tree, policy: Floats, arrivals: Floats, masses: Floats) -> Floats:
    """Return [sequences]: how often the rivals play to each one's decision, all by level.

    `masses` [positions] are the chances of playing to the root.
    """
    classes = hand_classes(tree.rules)
    played = (policy * arrivals) @ np.bincount(classes.level_columns, classes.hand_chances)
    at_decisions, chances = {0: masses}, np.zeros(len(policy))
    for number, (position, _, start, stop) in enumerate(tree.decisions.tolist()):
        here, is_actor = at_decisions.pop(number), np.arange(len(masses)) == position
        chances[start:stop] = here[~is_actor].prod()
        for row in range(start, stop):
            at_decisions[int(tree.children[row])] = np.where(is_actor, played[row], here)
    return chances


def _policy(table: TableAgent, tree: Tree, start: DealStart) -> Floats:
    blocks = [table.weights_in(tree, start, position) for position in range(len(tree.rows))]
    width = next(block.shape[1] for block in blocks if block is not None)
    weights = np.vstack([np.zeros((1, width)) if block is None else block for block in blocks])
    return policy_of(tree.decisions, weights.astype(np.float32))


def _arrivals(tree: Tree, policy: Floats, ranges: Floats) -> Floats:
    """Return [sequences, columns]: how often a hand's own play comes to each one's decision."""
    reach = reach_of(tree.decisions, policy, np.empty_like(policy), tree.first_rows[:-1])
    arrivals = np.zeros_like(policy)
    for position, parent, start, stop in tree.decisions.tolist():
        arrivals[start:stop] = ranges[position] * reach[parent]
    return arrivals


def _pooled(tree: Tree, policy: Floats, arrivals: Floats) -> tuple[Floats, Floats]:
    """Return the policy and the arrivals of each level, as the means over its hands."""
    classes = hand_classes(tree.rules)

    def total(by_class: Floats | float) -> Floats:
        weighted = np.atleast_2d(by_class * classes.hand_chances)
        return np.add.reduceat(weighted, classes.level_starts[:-1], axis=1)

    pooled = policy_of(tree.decisions, total(policy * (arrivals + _UNREACHED)))
    keep_in_tree(tree, pooled)
    return pooled, total(arrivals) / total(1.0)


def _as_bytes(tree: Tree, policy: Floats, steps: Array | int) -> Array:
    """Return weights whose largest is 255 at each decision, since they need not sum to anything."""
    largest = np.ones_like(policy)
    for _, _, start, stop in tree.decisions.tolist():
        largest[start:stop] = policy[start:stop].max(axis=0)
    return np.asarray(np.rint(policy / largest * steps) * (_LARGEST // steps), np.uint8)
