"""The matches that run beside the traversals, and what a carried pot is worth in them."""

import numpy as np

from ferbl_env.arrays import Floats, Ints
from ferbl_env.rules import Rules

_KEPT = 0.998  # of the evidence, from one batch to the next
_RIDGE = 100.0


class Matches:
    """Holds where each match stands, and fits each position's value to the carried pot."""

    def __init__(self, rules: Rules, count: int) -> None:
        self._rules = rules
        self.deals: Ints = np.arange(count) % rules.deals
        self.carried: Ints = np.zeros(count, np.int64)
        terms = _terms(self.carried).shape[1]
        self._squares = np.zeros((rules.players, terms, terms))
        self._products, self._fit = np.zeros((2, rules.players, terms))

    def worth(self, deals: Ints, positions: Ints, pots: Ints) -> Floats:
        """Return what it is worth to `positions` that their deals leave `pots` behind."""
        excess = (_terms(pots) * self._fit[positions - 1])[:, 1:].sum(axis=1)
        return np.asarray(pots / self._rules.players + excess * (deals + 1 < self._rules.deals))

    def go_on(self, positions: Ints, values: Floats, leftovers: Ints) -> None:
        """Learn from what the present deals were worth to `positions`, and start the next ones."""
        terms, owners = _terms(self.carried), np.eye(self._rules.players)[positions]
        excess = values - self.carried / self._rules.players
        self._squares = _KEPT * self._squares + np.einsum("np,ni,nj->pij", owners, terms, terms)
        self._products = _KEPT * self._products + np.einsum("np,ni,n->pi", owners, terms, excess)
        squares = self._squares + _RIDGE * np.eye(terms.shape[1])
        self._fit = np.linalg.solve(squares, self._products[..., None])[..., 0]
        self.deals = (self.deals + 1) % self._rules.deals
        self.carried = leftovers * (self.deals > 0)


def _terms(pots: Ints) -> Floats:
    return np.column_stack([np.ones(len(pots)), np.log1p(pots), np.sqrt(pots)])
