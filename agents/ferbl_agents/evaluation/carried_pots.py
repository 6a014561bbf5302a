"""What a pot that is left over is worth in the rest of a match, where all seats play one agent."""

import itertools
import weakref
from collections.abc import Collection

import numpy as np

from ferbl_agents.evaluation.methods.exact import values_ahead
from ferbl_agents.play.rollout import Rollout
from ferbl_agents.policies.declarations import is_own
from ferbl_agents.ranges.move_values import BATCHES
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

_TABLES = 150 * BATCHES  # for each size of pot
_FEW_POTS, _FEWER_TABLES = 2, 25 * BATCHES  # where more can come about, each counts for less
_MOST_DEALS = 32  # after which a pot that nobody has won counts as shared equally
_KEPT: weakref.WeakKeyDictionary[Agent, "CarriedPots"] = weakref.WeakKeyDictionary()


class CarriedPots:
    """Finds each pot's values when they are first needed: exactly, or else by playing on."""

    def __init__(self, rules: Rules, agent: Agent, is_exact: bool, seed: int) -> None:
        self.key = rules, is_exact, seed
        # [batches or 1, seats], against an empty pot. Exact values have no tables.
        self._known: dict[tuple[DealStart, int], Floats] = {}
        if is_exact and rules.can_carry and rules.deals > 1:
            ahead = values_ahead(rules, [agent] * rules.players)
            for start, values in ahead.items():
                self._known[start, 0] = (values - ahead[DealStart(start.deal)])[None]

    @classmethod
    def of(cls, rules: Rules, agent: Agent, is_exact: bool, seed: int) -> "CarriedPots":
        """Keep the values of Ferbl's own agents, which never change, from one call to the next."""
        if not is_own(agent):
            return cls(rules, agent, is_exact, seed)
        if agent not in _KEPT or _KEPT[agent].key != (rules, is_exact, seed):
            _KEPT[agent] = cls(rules, agent, is_exact, seed)
        return _KEPT[agent]

    def values(self, agent: Agent, deal: int, seat: int, pots: Collection[int]) -> Floats:
        """Return `LeftoverValues` for a seat at the end of `deal`."""
        rules, wanted = self.key[0], [pot for pot in sorted(pots) if pot]
        shared = np.arange(max(*pots, rules.players) + 1)[None] / rules.players
        if deal + 1 == rules.deals or not wanted:
            return shared
        tables = 0 if self.key[1] else _TABLES if len(wanted) <= _FEW_POTS else _FEWER_TABLES
        keys = {pot: (DealStart(deal + 1, pot), tables) for pot in wanted}
        # An address may give a pot that no play leads to, which has no exact value.
        if missing := [pot for pot in wanted if keys[pot] not in self._known]:
            found = self._played(agent, deal + 1, np.array(missing), tables or _TABLES)
            self._known |= zip(map(keys.__getitem__, missing), found, strict=True)
        columns = [self._known[keys[pot]][:, seat] for pot in wanted]
        values = shared.repeat(max(map(len, columns)), axis=0)
        values[:, wanted] = np.column_stack(np.broadcast_arrays(*columns))
        return values

    def _played(self, agent: Agent, deal: int, pots: Ints, count: int) -> Floats:
        """Return [pots, BATCHES, seats]: what tables with each pot win more than twins with none.

        Twins have the same cards and draws, and are played until they carry the same pot.
        """
        rules, _, seed = self.key
        cards = Batch.draw(rules, count, np.random.default_rng([seed, deal]))
        pairs = np.arange(len(pots) * count)
        tables, gains = cards.take(np.tile(pairs % count, 2)), np.zeros((len(pairs), rules.players))
        tables.move_to_deal(deal, np.append(pots[pairs // count], 0 * pairs))
        for later in itertools.islice(range(deal, rules.deals), _MOST_DEALS):
            rng = np.random.default_rng([seed, deal, later])
            _play(tables, agent, np.tile(pairs % count, 2), count, rng)
            gains[pairs] += np.subtract(*np.split(tables.profits(), 2))
            differ = np.not_equal(*np.split(tables.leftovers(), 2))
            if not len(pairs := pairs[differ]):
                break
            tables = tables.take(np.flatnonzero(np.tile(differ, 2)))
            tables.deal(tables.rows)
        # Profits leave out an equal share of the pot that a deal starts with.
        means = gains.reshape(len(pots), BATCHES, -1, rules.players).mean(axis=2)
        return np.asarray(means + pots[:, None, None] / rules.players)


def _play(
    tables: Batch, agent: Agent, originals: Ints, count: int, rng: np.random.Generator
) -> None:
    """Finish the deals. Copies of one of the `count` `originals` get the same draws."""
    Rollout.self_play(tables, agent).play(lambda rows: rng.random(count)[originals[rows]])
