"""Random rules, and random play under them."""

import numpy as np

from ferbl_env import Rules
from ferbl_env.core import Batch
from ferbl_env.policy import draw_actions
from ferbl_env.rules import CHOICES


def house_rules(seed):
    rng = np.random.default_rng(seed)
    return Rules(
        **{name: str(rng.choice(values)) for name, values in CHOICES.items()},
        players=int(rng.integers(2, 9)),
        ante=int(rng.integers(3)),
        face_up=bool(seed % 2),
        doubling=bool(rng.integers(2)),
        max_raise=int(rng.integers(1, 7)),
        max_raises=int(rng.integers(1, 5)),
        deals=int(rng.integers(1, 4)),
    )


def decisions(rules, count, rng):
    """Yield the tables in play at each step of random episodes, in which a pass is rare."""
    tables = Batch.draw(rules, count, rng)
    for _ in range(rules.deals):
        while len(rows := np.flatnonzero(tables.legal)):
            yield tables.take(rows)
            weights = tables.observe(rows)[1] * np.r_[0.5, 4, np.ones(rules.num_actions - 2)]
            tables.act(rows, draw_actions(weights / weights.sum(axis=1, keepdims=True), rng))
        tables.deal(tables.rows)
