"""The hands of a history that a user asks for, each checked through the engine."""

import math
import operator
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ferbl_env.errors import InputError, brief
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.histories.reading import Header, at_line, read_hands
from ferbl_experiments.histories.replay import Replay, check_sequel, replay_hand

_SPAN = re.compile(r"(\d{1,18})(?:(-|\u2013|:|\.\.)(\d{0,18}))?")

Spans = list[tuple[int, float]]  # the first and last number of each


class Chosen(NamedTuple):
    number: int  # in the file, from 1
    header: Header
    replay: Replay
    totals: tuple[float, ...] | None  # by seat, over the match's earlier deals, if all are here


def parse_spans(text: str) -> Spans:
    """Return the spans of hands' numbers in a text such as "3, 10-20, 500-"."""
    spans: Spans = []
    for part in text.strip(", ").split(","):
        match = _SPAN.fullmatch(re.sub(r"(?<!\d) | (?!\d)", "", " ".join(part.split())))
        if match is None:
            raise InputError(f"choose hands as in 7, 10-20, 500- or 1,4,9, not {brief(part)}")
        first = int(match[1])
        last = int(match[3]) if match[3] else math.inf if match[2] else first
        if not 1 <= first <= last:
            raise InputError(f"hands are numbered from 1 upward, so {brief(part)} names none")
        spans.append((first, last))
    return spans


class _Match:
    """Adds up the rewards of a match whose deals come in order."""

    def __init__(self) -> None:
        self._next: tuple[object, ...] = ()
        self._totals: tuple[float, ...] = ()

    def before(self, header: Header, hand: Hand) -> tuple[float, ...] | None:
        """Return the totals before `hand`, and add it to them."""
        follows = self._next == (header, hand.episode, hand.deal, len(hand.rewards))
        if header.rules.deals == 1 or (hand.deal and not follows):
            return None
        totals = self._totals if hand.deal else (0.0,) * len(hand.rewards)
        self._totals = tuple(map(operator.add, totals, hand.rewards))
        self._next = (header, hand.episode, hand.deal + 1, len(hand.rewards))
        return totals


def checked_hands(file: Path, spans: Spans | None, warn: Callable[[str], None]) -> Iterator[Chosen]:
    """Yield the hands in `spans`, or all. Reading stops after the last one that is wanted."""
    wanted = sorted(spans or [(1, math.inf)], reverse=True)
    earlier, number, match = None, 0, _Match()
    for number, (line, header, hand) in enumerate(read_hands(file, warn), 1):
        totals = match.before(header, hand)
        if number < wanted[-1][0]:
            continue
        with at_line(file, line):
            replay = replay_hand(header.rules, hand)
            if earlier and earlier.header is header:
                check_sequel(earlier.replay, hand)
        yield (earlier := Chosen(number, header, replay, totals))
        while wanted[-1][1] <= number:
            wanted.pop()
            if not wanted:
                return
    if spans and earlier is None:
        raise InputError(f"there is no hand {wanted[-1][0]:,}: {file} holds {number:,}")
    if spans and any(first > number or last < math.inf for first, last in wanted):
        warn(f"{file} ends at hand {number:,}")
