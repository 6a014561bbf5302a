"""Choosing a strategy for a whole match against bots, which may remember it.

A response is fitted deal by deal, so it meets a bot only as that is at the start of a match. Here
it races other strategies in whole matches: the built-in agents, some members of the population,
and baits, which teach the bot one thing and then do another. The caller scores the winner on other
matches, so the choice biases nothing.
"""

import functools
import itertools
from collections.abc import Mapping

import numpy as np

from ferbl_agents.adaptation.population import POPULATION, Member
from ferbl_agents.adaptation.traits import TRAINING
from ferbl_agents.evaluation.methods.bases import Spliced
from ferbl_agents.evaluation.seating import CHUNK, Seating
from ferbl_agents.expert import EXPERT, has_expert, load_expert
from ferbl_agents.policies.named import ANY_RULES
from ferbl_env.arrays import Bools, Floats
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

FITTED = "the fitted response"
RACES = 3  # each of which plays the given number of matches

_MEMBERS = TRAINING[:16]
_BAITS, _AFTER_A_BAIT = ("pass", "call", "raise"), ("raise", "tight", "bluffer")
_BAITING_SHARES = (0.1, 0.3)  # of a match
_KEPT, _FINALISTS = 3, 5
_LEAST_MATCHES = 2  # for each strategy in a race


def best_strategy(
    seating: Seating, response: Agent, seats: list[int], matches: int, rng: np.random.Generator
) -> tuple[str, Agent]:
    """Return the strategy that wins most in `seats`, which it takes in turn, and its name."""
    rules = seating.rules
    known = {FITTED: response, **{name: build(rules) for name, build in ANY_RULES.items()}}
    known |= {EXPERT: load_expert(rules)} if has_expert(rules) else {}
    known |= {f"{POPULATION}-{number}": Member(rules, number) for number in _MEMBERS}
    leaders = _race(seating, known, seats, matches, rng)[:_KEPT]

    field: dict[str, Agent] = {name: known[name] for name in leaders}
    lengths = sorted({max(round(share * rules.deals), 1) for share in _BAITING_SHARES})
    for bait, deals, then in itertools.product(_BAITS, lengths, (leaders[0], *_AFTER_A_BAIT)):
        if bait != then:
            switch = Spliced(known[bait], known[then], rules, functools.partial(_is_after, deals))
            field[f"{bait} until deal {deals}, and then {then}"] = switch
    finalists = _race(seating, field, seats, matches, rng)[:_FINALISTS]

    # The fitted response is always in the final, so that no early bad luck loses what it finds.
    field = {FITTED: response} | {name: field[name] for name in finalists}
    winner = _race(seating, field, seats, matches, rng)[0]
    return winner, field[winner]


def _is_after(deals: int, rules: Rules, observations: Floats) -> Bools:
    left = observations[:, observation_layout(rules).deals_left.start] * rules.deals
    return np.asarray(np.rint(left) < rules.deals - deals)


def _race(
    seating: Seating,
    field: Mapping[str, Agent],
    seats: list[int],
    matches: int,
    rng: np.random.Generator,
) -> list[str]:
    """Share `matches` among some strategies, on the same cards. Return them with the best first."""
    each = int(np.clip(matches // len(field), _LEAST_MATCHES, CHUNK // len(field)))
    strategies, cards = np.divmod(np.arange(len(field) * each), each)
    tables, own = seating.new_tables(each, rng).take(cards), np.resize(seats, each)[cards]
    rollout = seating.rollout_among(tables, list(field.values()), strategies, own)
    won = np.bincount(strategies, rollout.play_episodes(rng)[tables.rows, own])
    return [list(field)[number] for number in np.argsort(-won, kind="stable")]
