"""The pilot deals, which are played before a tournament only to fit AIVAT's value function."""

from collections.abc import Sequence

import numpy as np

from ferbl_agents.entrants import Entrant
from ferbl_agents.play.rollout import Rollout, Turns, draws_by_table, draws_in_turn
from ferbl_agents.policies.baselines import CallAgent, PassAgent, RaiseAgent
from ferbl_agents.policies.heuristics import STYLES, Heuristic
from ferbl_agents.policies.stored import StoredAgent
from ferbl_env.arrays import Ints
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent, RandomAgent
from ferbl_experiments.tournaments.aivat.regression import Fit
from ferbl_experiments.tournaments.aivat.values import Values, empty_values
from ferbl_experiments.tournaments.schedule import SIDE_BY_SIDE, Schedule
from ferbl_experiments.tournaments.seatings import draw_blocks

MIN_DEALS, MAX_DEALS = 1 << 15, 1 << 18
# Among quick agents, a pilot of a sixth of the deals gives the most precision for the time, and
# below this many deals even the smallest costs more than it saves.
_SHARE, _WORTHWHILE_DEALS = 6, 1 << 16
_MAX_EPISODE = 8  # deals, enough to meet carried pots
_PURPOSE, _PROBING = (0, 0), (0, 1)  # of the generators; a shard's is one number
_PROBE_TABLES = 512
_ALIKE = 0.06  # the share of their moves in which two agents of one kind may differ
_QUICK = StoredAgent | Heuristic | RandomAgent | CallAgent | RaiseAgent | PassAgent


def is_quick(entrant: Entrant | InputError) -> bool:
    """Return whether a loaded entrant is one of Ferbl's own agents that answer at once."""
    return isinstance(entrant, Entrant) and isinstance(entrant.agent, _QUICK)


def pilot_deals(schedule: Schedule) -> int:
    """Return the pilot's size in whole batches: as asked for, or else the size that pays."""
    if (asked := schedule.asked_pilot_deals) is None:
        pays = schedule.deals >= _WORTHWHILE_DEALS or not schedule.is_quick
        asked = pays * max(schedule.deals // _SHARE // MIN_DEALS * MIN_DEALS, MIN_DEALS)
    tables, episode = _shape(schedule)
    return -(-min(asked, MAX_DEALS) // (tables * episode)) * tables * episode


def fit_values(schedule: Schedule, entrants: Sequence[Entrant | InputError]) -> Values:
    """Play the pilot, and return the value function that fits it.

    `equity` stands in for users' code, which may be slow, or may count its calls.
    """
    if not (deals := pilot_deals(schedule)):
        return empty_values(schedule.rules, np.arange(len(entrants)))
    rules, rng, (tables, episode) = schedule.rules, schedule.generator(*_PURPOSE), _shape(schedule)
    stand_in = Heuristic(rules, STYLES["equity"])
    agents: list[Agent] = [
        each.agent if isinstance(each, Entrant) and isinstance(each.agent, _QUICK) else stand_in
        for each in entrants
    ]
    fit = Fit(rules, _kinds(schedule, agents, stand_in))
    for _ in range(deals // (tables * episode)):
        blocks = -(-tables // schedule.block_size)
        seatings = draw_blocks(len(agents), rules.players, blocks, rng, schedule.seating)
        lineups = rng.choice(np.concatenate(seatings), tables, replace=False)
        batch = Batch.draw(rules, tables, rng)
        for _ in range(episode):
            Rollout.between(batch, agents, lineups).play(draws_by_table(batch, rng))
            fit.add(batch, lineups)
            batch.deal(batch.rows)
    return fit.values()


def _kinds(schedule: Schedule, agents: Sequence[Agent], driver: Agent) -> Ints:
    """Return for each agent the first that plays much as it does, at tables that `driver` plays.

    On the same cards two such agents have nearly the same correction. With values of their own,
    the errors in those would swamp the small difference between them.
    """
    rng, answers = schedule.generator(*_PROBING), []
    batch = Batch.draw(schedule.rules, _PROBE_TABLES, rng)

    def ask_all(turns: Turns) -> None:
        answers.append([batch.ask(agent, turns.rows) for agent in agents])

    Rollout.self_play(batch, driver).play(draws_in_turn(rng), before=ask_all)
    play, kinds = np.concatenate(answers, axis=1), np.arange(len(agents))
    for agent, own in enumerate(play):
        distances = np.abs(play[: agent + 1] - own).sum(axis=2).mean(axis=1) / 2
        kinds[agent] = kinds[np.argmax(distances <= _ALIKE)]
    return kinds


def _shape(schedule: Schedule) -> tuple[int, int]:
    """Return the number of tables that play at once, and of deals that each plays."""
    episode = min(schedule.rules.deals, _MAX_EPISODE)
    return min(SIDE_BY_SIDE, MIN_DEALS // episode), episode
