"""Which method suits a game, and how much memory it needs."""

from collections.abc import Sequence
from typing import NamedTuple

import psutil

from ferbl_agents.play.bots import Player
from ferbl_agents.policies.table import BYTES_PER_SEQUENCE, MAX_SEATS
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.errors import InputError, positive_number
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

GIGABYTE = 10**9
DEFAULT_MEMORY = 4.0  # gigabytes
BASE_BYTES = 0.3 * GIGABYTE  # Python, numpy and compiled code
MIN_SAMPLES, MAX_SAMPLES = 100, 10**9


class Footprint(NamedTuple):
    """Bytes that an exact method takes."""

    per_entry: int  # for each sequence and class of hands
    per_term_entry: int  # at three seats, for each payoff term and class of hands


EXPLOITING = Footprint(per_entry=22, per_term_entry=0)
SOLVING = Footprint(per_entry=64, per_term_entry=10)

_BYTES_PER_TERM = 500
_THREE_SEAT_BYTES = 0.3 * GIGABYTE
_BYTES_PER_SAMPLED_ACTION = 50


def memory_limit(gigabytes: float | None) -> float:
    """The bytes to stay within: those asked for or the default, and never more than is free."""
    wanted = DEFAULT_MEMORY if gigabytes is None else positive_number("memory", gigabytes)
    free = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return float(min(wanted * GIGABYTE, free))


def obstacle_to_exact(
    rules: Rules, footprint: Footprint, limit: float, players: Sequence[Player] = ()
) -> str | None:
    """Why the exact method cannot be used, or None if it can."""
    if rules.players > MAX_SEATS:
        return f"the exact method covers 2 and {MAX_SEATS} seats, not {rules.players}"
    if rules.face_up:
        return "the exact method does not cover face-up cards"
    if rules.deals > 1:
        return f"the exact method covers one deal, not {rules.deals}"
    if not all(isinstance(player, Agent) for player in players):
        return "the exact method needs probabilities, and a bot only acts"
    if (needed := exact_bytes(rules, footprint)) > limit:
        return (
            f"the exact method would need {_gigabytes(needed)} for a tree of "
            f"{_count(tree_size(rules).decisions)} decisions, "
            f"above the limit of {_gigabytes(limit)}"
        )
    return None


def exact_bytes(rules: Rules, footprint: Footprint) -> float:
    size, hands = tree_size(rules), len(hand_classes(rules).hands)
    needed = BASE_BYTES + size.sequences * (BYTES_PER_SEQUENCE + footprint.per_entry * hands)
    terms = 2 * size.ends * rules.players
    if rules.players == MAX_SEATS:
        # With split pots, a showdown has a term for each level at which the rivals can tie.
        terms *= 6 if rules.ties == "split" else 1
        needed += _THREE_SEAT_BYTES + terms * footprint.per_term_entry * hands
    return needed + terms * _BYTES_PER_TERM


def check_sampling_fits(rules: Rules, samples: int, limit: float, adjustable: bool = True) -> None:
    """Refuse a sampled response whose buckets could outgrow `limit`."""
    per_sample = rules.players * (rules.num_actions + 4) * _BYTES_PER_SAMPLED_ACTION
    if (needed := BASE_BYTES + samples * per_sample) > limit:
        room = int((limit - BASE_BYTES) / per_sample)
        fewer = f"lower --samples to {room:,}, or " if adjustable and room >= MIN_SAMPLES else ""
        raise InputError(
            f"a sampled response on {samples:,} deals a seat could need {_gigabytes(needed)}, "
            f"above the limit of {_gigabytes(limit)}; {fewer}lower max_raise, "
            "or raise --memory if more is free"
        )


def _gigabytes(size: float) -> str:
    return f"{_count(size / GIGABYTE)} GB"


def _count(number: float) -> str:
    return f"{number:,.0f}" if 100 <= number < 1e12 else f"{number:.3g}"
