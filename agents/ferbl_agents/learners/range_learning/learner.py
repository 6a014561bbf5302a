"""Training one network for several sizes of table: by descent in the last round, else by self-play.

Self-play is policy gradient on the traversals' values. Its regulariser is that of the `ppo`
learner, with the moving magnet of Sokota et al. (2023), "A unified approach to reinforcement
learning, quantal response equilibria, and two-player zero-sum games". The agent is a running mean
of the weights.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from ferbl_agents.learners.base import Learner
from ferbl_agents.learners.buffers import Samples
from ferbl_agents.learners.range_learning import draw
from ferbl_agents.learners.range_learning.carrying import Matches, new_matches
from ferbl_agents.learners.range_learning.descent import Rounds, descend
from ferbl_agents.learners.range_learning.network import RangeNetwork
from ferbl_agents.learners.range_learning.traversal import baselines, traverse
from ferbl_agents.learners.range_learning.walk import Decisions
from ferbl_agents.learners.settings import Settings, within
from ferbl_agents.policies.range_logits import Terms, logits_from, slopes_of_terms, softmax
from ferbl_agents.policies.range_network import RangeNetworkAgent, allowed_moves, with_seats
from ferbl_agents.ranges.stages import Stage, early_stage, late_stage
from ferbl_agents.runs.logs import Metrics
from ferbl_agents.runs.stopping import DivergenceError
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.errors import InputError, whole_number
from ferbl_env.rules import RANGES, Rules

_SPARRED = 16  # traversals against the baselines in an update
_VECTOR_PACE = 0.15  # of biases and holdings, as a share of the learning rate


@dataclass(frozen=True, kw_only=True)
class RangeSettings(Settings):
    hidden: tuple[int, ...] = (160, 160, 160)
    rank: int = within(20, 2, 256)  # the length of a holding's vector
    seats: tuple[int, ...] = ()  # further sizes of table, at which the same network learns
    traversals: int = within(48, 1, 2000)  # in each update
    rounds: int = within(20, 1, 200)  # in each update, for exploitability descent
    decisions: int = within(1000, 1, 100_000)  # of each kind, that an update learns from
    self_play: float = within(0.03, 0)  # the weight of the traversals' decisions in the last round
    sparring: float = within(0.0, 0)  # the weight of a traversal against the baselines
    learning_rate: float = within(0.025, 0)
    horizon: int = within(600, 1)  # updates at which the learning rate and the bonuses have halved
    momentum: float = within(0.6, 0, 0.999)
    entropy: float = within(0.02, 0)  # in visos, as the barrier and the magnet are
    barrier: float = within(0.005, 0)
    magnet: float = within(0.3, 0)  # the pull toward recent play, which damps cycles
    magnet_rate: float = within(0.017, 0, 1)  # how far recent play follows in each update
    tempering: float = within(0.85, 0, 1)  # the power of its chance that weighs a decision
    averaging: float = within(0.12, 0, 1)  # the share of the run that the agent averages over

    def __post_init__(self) -> None:
        super().__post_init__()
        listed = self.seats if isinstance(self.seats, list | tuple) else [self.seats]
        seats = {whole_number("seats", size, *RANGES["players"]) for size in listed}
        object.__setattr__(self, "seats", tuple(sorted(seats)))
        if self.opponents or self.init:
            raise InputError("range learns by self-play alone, so it takes no opponents or --init")


class RangeLearner(Learner[RangeSettings]):
    """The learner `range`. Each of its steps is a public decision, with all the holdings there."""

    SETTINGS = RangeSettings

    def set_up(self) -> None:
        if self.device != "cpu":
            raise InputError("range does most of its work outside torch; use --device cpu")
        settings = self.settings
        self.network = RangeNetwork(self.rules, settings.hidden, settings.rank, self.rng)
        self.average, self.recent = self.network.frozen_copy(), self.network.frozen_copy()
        self.velocities = self.network.frozen_copy()
        for velocity in self.velocities.parameters():
            velocity.zero_()
        vectors = [self.network.holdings, *self.network.biases]
        self.optimiser = torch.optim.Adam(vectors, betas=(settings.momentum, 0.99))
        self.evidence = draw.new_evidence()  # on the choice of face-up cards
        matches = [new_matches(rules, settings.traversals) for rules in self._games()]
        self.matches = Samples({name: np.stack([m[name] for m in matches]) for name in matches[0]})

    def agent(self) -> RangeNetworkAgent:
        return self._agent(self.average, self.rules)

    def update(self) -> Metrics:
        settings, number = self.settings, self.updates % len(self._games())
        rules = self._games()[number]
        self.network.zero_grad()
        with _no_subnormal_floats():
            matches = Matches(rules, {name: each[number] for name, each in self.matches.items()})
            nash_conv = self._add_gradients(self._agent(self.network, rules), matches)
            rate = settings.learning_rate * self._decay()
            self.optimiser.param_groups[0]["lr"] = rate * _VECTOR_PACE
            self.optimiser.step()
            self.network.step_matrices(self.velocities, settings.momentum, rate)
        self.updates += 1
        self.follow(self.average, self.network, settings.averaging)
        self.recent.move_toward(self.network, settings.magnet_rate)
        self.evidence *= (self.updates / (self.updates + 1)) ** 2
        logged = {} if nash_conv is None else {f"last_round/{rules.players} seats": nash_conv}
        return {**logged, "schedule/learning_rate": rate}

    def _add_gradients(self, agent: RangeNetworkAgent, matches: Matches) -> float | None:
        """Play, add up the gradients, and return the NashConv of the last rounds, if any came."""
        rules, settings = agent.rules, self.settings
        early, late = early_stage(rules), late_stage(rules)
        played = traverse(agent, None, self.evidence, matches, self.rng)
        self._learn(agent, early, self._tempered(played.early, 1), settings.magnet)
        self._learn(agent, late, self._tempered(played.late, settings.self_play), settings.magnet)
        if settings.sparring:
            rivals, any_pair = baselines(rules, _SPARRED, self.rng), draw.new_evidence()
            apart = Matches(rules, new_matches(rules, _SPARRED))
            sparred = traverse(agent, rivals, any_pair, apart, self.rng)
            self._learn(agent, early, self._tempered(sparred.early, settings.sparring))
            self._learn(agent, late, self._tempered(sparred.late, settings.sparring))
        rounds = self._some_rounds(played.rounds)
        if not len(rounds.weights):
            return None
        decisions, nash_conv = descend(agent, late, rounds, matches.worth)
        self._learn(agent, late, decisions)
        return nash_conv

    def _learn(
        self, agent: RangeNetworkAgent, stage: Stage, met: Decisions, magnet: float = 0
    ) -> None:
        """Add the gradient from some of the decisions, where `magnet` pulls toward recent play."""
        self.steps += len(met.weights)
        rows, chances = self._sample(met.weights, self.settings.decisions)
        decisions = met.take(rows)
        decisions.weights[:] /= chances
        inputs, hands = agent.inputs_of(decisions.observations), stage.hands(decisions.shown)
        allowed = allowed_moves(agent.rules, decisions.observations, decisions.masks, hands)
        terms = self.network.terms(inputs)
        logits = logits_from(Terms(*(term.detach().numpy() for term in terms)), hands, allowed)
        if magnet:
            recent = Terms(*(term.numpy() for term in self.recent.terms(inputs)))
            decisions.values[:] += magnet * (logits_from(recent, hands, allowed) - logits)
        slopes = slopes_of_terms(self._slopes(decisions, logits, allowed), hands)
        if not np.isfinite(slopes.by_level).all():
            raise DivergenceError("the gradient is not finite")
        torch.autograd.backward(terms, [torch.from_numpy(-each) for each in slopes])

    def _slopes(self, decisions: Decisions, logits: Floats, allowed: Bools) -> Floats:
        """Return the objective's slopes [n, bets, H] by the logits."""
        settings, policy = self.settings, softmax(logits, allowed)
        barrier, gains = np.float32(settings.barrier * self._decay()), decisions.values
        gains -= settings.entropy * self._decay() * logits
        gains -= np.einsum("nah,nah->nh", policy, gains)[:, None] + barrier
        gains *= policy
        gains += allowed * (barrier / allowed.sum(axis=1, keepdims=True, dtype=np.uint8))
        # The power gives more weight to the holdings that seldom come to a decision, too.
        weights = decisions.ranges**settings.tempering
        weights *= (decisions.weights / weights.sum(axis=1) / settings.traversals)[:, None]
        gains *= weights[:, None]
        return gains

    def _tempered(self, decisions: Decisions, weight: float) -> Decisions:
        return decisions._replace(weights=weight * decisions.weights**self.settings.tempering)

    def _some_rounds(self, rounds: Rounds) -> Rounds:
        needs = rounds.weights / np.bitwise_count(rounds.tables.live) ** 2.0  # crowds cost more
        rows, chances = self._sample(needs, self.settings.rounds)
        weights = rounds.weights[rows] / chances
        return Rounds(rounds.tables.take(rows), rounds.rows[rows], rounds.ranges, weights)

    def _sample(self, needs: Floats, count: int) -> tuple[Ints, Floats]:
        """Keep about `count` rows at most, and return them with the chances that they had."""
        chances = np.minimum(count * needs / (needs.sum() + 1e-30), 1)
        rows = np.flatnonzero(self.rng.random(len(chances)) < chances)
        return rows, chances[rows]

    def _decay(self) -> float:
        return self.settings.horizon / (self.settings.horizon + self.updates)

    def _games(self) -> list[Rules]:
        sizes = sorted({self.rules.players, *self.settings.seats})
        return [with_seats(self.rules, size) for size in sizes]

    def _agent(self, network: RangeNetwork, rules: Rules) -> RangeNetworkAgent:
        holdings, seats = network.holdings.detach().numpy(), [g.players for g in self._games()]
        showing = draw.showing(self.evidence)
        return RangeNetworkAgent(rules, network.layers(), holdings.copy(), showing, seats)


@contextlib.contextmanager
def _no_subnormal_floats() -> Iterator[None]:
    """Take the tiniest chances as zero, since the processor is very slow at them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
