"""Making a learner's network play as a given agent does."""

import numpy as np

from ferbl_agents.learners.experience import Inputs
from ferbl_agents.learners.networks import Network, Optimiser, imitation_loss
from ferbl_agents.play.rollout import Rollout, Turns, draws_in_turn
from ferbl_agents.policies.memory_network import MemoryNetwork
from ferbl_agents.policies.networks import WITH_CARDS, NetworkAgent
from ferbl_agents.progress import Report
from ferbl_env.arrays import Array
from ferbl_env.bots.contract import Player
from ferbl_env.core import Batch
from ferbl_env.policy import random_actions
from ferbl_env.rules import Rules

_TABLES = 4096
_MINIBATCH = 1024
_LEARNING_RATE = 5e-3
_EXPLORATION = 0.1  # so that the network also learns the lines that the teacher avoids


def fits(network: Network, agent: NetworkAgent | MemoryNetwork, kind: type) -> bool:
    """Return whether `agent` has the network's layers, and is of the `kind` that this makes.

    It need not see the cards.
    """
    (theirs, *rest), (ours, *others) = (
        [w.shape for w, _ in each] for each in (agent.layers, network.layers())
    )
    is_of_kind = kind in (type(agent), WITH_CARDS.get(type(agent)))
    return is_of_kind and rest == others and theirs[0] <= ours[0] and theirs[1] == ours[1]


def imitate(
    network: Network,
    inputs: Inputs,
    teacher: Player,
    rules: Rules,
    deals: int,
    rng: np.random.Generator,
    report: Report,
) -> None:
    """Fit the network's softmax to what `teacher` answers in so many `deals` against itself."""
    optimiser, tables = Optimiser(network), Batch.draw(rules, min(deals, _TABLES), rng)
    rounds = deals // len(tables)
    for done in range(rounds):
        report(done / rounds, "imitating the first agent")
        seen = _lessons(tables, inputs, teacher, rng)
        order = rng.permutation(len(seen[0]))
        for rows in np.array_split(order, len(order) // _MINIBATCH + 1):
            lesson = [network.tensor(column[rows]) for column in seen]
            losses = {"imitation": imitation_loss(network, *lesson)}
            optimiser.step(losses, _LEARNING_RATE * (1 - done / rounds))


def _lessons(
    tables: Batch, inputs: Inputs, teacher: Player, rng: np.random.Generator
) -> list[Array]:
    """Play one deal at each table, and return the arguments of `imitation_loss`."""
    steps = []

    def record_and_explore(turns: Turns) -> None:
        seen, masks = inputs.read(tables, turns.rows)
        steps.append((seen, masks, turns.probabilities, np.ones(len(masks))))
        strays = rng.random(len(masks)) < _EXPLORATION
        turns.actions[strays] = random_actions(masks[strays], rng)

    rollout = Rollout.self_play(tables, teacher)
    rollout.end_deal(rollout.play(draws_in_turn(rng), before=record_and_explore))
    tables.deal(tables.rows)
    return [np.concatenate(column) for column in zip(*steps, strict=True)]
