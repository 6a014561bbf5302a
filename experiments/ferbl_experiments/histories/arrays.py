"""A history's decisions as arrays, a block of hands at a time."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.storage.files import PathLike
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NAMES, card_names, deck
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief, unknown, whole_number
from ferbl_env.rules import Rules
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.histories.reading import Record, at_line, history_file, read_records
from ferbl_experiments.histories.replay import REWARD_TOLERANCE, most_carried, replay_hand

MAX_HANDS = 1_000_000  # of one block

_MOST_NAMES = 20  # that an error lists
_LETTERS = np.dtype([("name", "<u2"), ("space", "u1")])  # of one card, as in "Ah "
_CARD_NUMBERS = np.full(2**16, -1)  # by name
_CARD_NUMBERS[np.frombuffer("".join(NAMES).encode(), _LETTERS["name"])] = range(len(NAMES))


class Decisions(NamedTuple):
    """Holds `N` decisions of a history, in the order in which they were played.

    Attributes:
        observations: What the seat that acted saw, `[N, D]` float32.
        masks: Its legal actions, `[N, A]`.
        actions, seats: The action that was played, and the seat that played it, each `[N]`.
        returns: The visos that this seat won in the deal, `[N]`.
        hands: The hand's number in the file, from 1, `[N]`.
        rules: The rules that they were played by.
    """

    observations: Floats
    masks: Bools
    actions: Ints
    seats: Ints
    returns: Floats
    hands: Ints
    rules: Rules


def read_decisions(
    path: PathLike, *, player: str | None = None, hands: int = 256
) -> Iterator[Decisions]:
    """Yield the `Decisions` of a history in blocks, so that a file of any length fits in memory.

    Args:
        path: A history, or a folder that holds one. A hand that cannot have happened is an error.
        player: The name of the only player whose decisions are wanted.
        hands: The number of hands in a block.
    """
    if not isinstance(player, str | None):
        raise InputError(f"player must be a name in the history, not {brief(player)}")
    return _blocks(history_file(path), player, whole_number("hands", hands, 1, MAX_HANDS))


def _blocks(file: Path, player: str | None, size: int) -> Iterator[Decisions]:
    number, met, is_found = 1, set[str](), player is None
    for header, records in itertools.groupby(read_records(file), lambda record: record.header):
        while block := list(itertools.islice(records, size)):
            try:
                decisions, names = _replayed(header.rules, [record.fields for record in block])
            except (KeyError, TypeError, ValueError, OverflowError):
                decisions, names = _replayed(header.rules, _in_plain_form(file, block))
            kept = np.ones(len(decisions.hands), np.bool_)
            if player is not None:
                kept = (names == player)[decisions.hands, decisions.seats]
            if not (is_found := is_found or player in names):
                met.update(itertools.islice(set(names.flat), max(_MOST_NAMES - len(met), 0)))
            if kept.any():
                yield _some(decisions._replace(hands=decisions.hands + number), kept)
            number += len(block)
    if not is_found:
        raise unknown(f"player in {file}:", player, sorted(brief(name).strip("'") for name in met))


def _some(decisions: Decisions, kept: Bools) -> Decisions:
    *arrays, rules = decisions
    return decisions if kept.all() else Decisions._make([*(a[kept] for a in arrays), rules])


def _in_plain_form(file: Path, block: Sequence[Record]) -> list[dict[str, Any]]:
    """Check hands one by one, to name the first that is wrong, or else spell their cards anew."""
    plain = []
    for line, header, fields in block:
        with at_line(file, line):
            replay = replay_hand(header.rules, Hand.from_dict(fields))
        plain.append(fields | {"cards": [" ".join(card_names(cards)) for cards in replay.cards]})
    return plain


def _replayed(rules: Rules, hands: Sequence[dict[str, Any]]) -> tuple[Decisions, Array]:
    """Return the decisions and the players' names [hands, seats]. Anything unusual raises."""
    names = np.array([hand["players"] for hand in hands], object)
    recorded = np.array([hand["rewards"] for hand in hands])
    played = [hand["actions"] for hand in hands]
    _require(names.shape == recorded.shape == (len(hands), rules.players))
    counts = np.fromiter(map(len, played), np.int64)
    actions = np.array(list(itertools.chain.from_iterable(played)) or np.zeros(0, np.int64))
    tables, starts = _dealt(rules, hands), counts.cumsum() - counts

    seen, masks = tables.observe(tables.rows[:0])
    observations = np.empty((len(actions), seen.shape[1]), seen.dtype)
    masks = np.empty((len(actions), masks.shape[1]), masks.dtype)
    seats, rewards = np.empty(len(actions), np.int64), np.zeros(recorded.shape)
    for depth in range(counts.max()):
        rows = np.flatnonzero(counts > depth)
        places = starts[rows] + depth
        _require(tables.legal[rows].all())
        seats[places] = tables.seats(rows)
        observations[places], masks[places] = tables.observe(rows)
        rewards[rows] = tables.act(rows, actions[places])[0]
    _require(not tables.legal.any() and (abs(recorded - rewards) <= REWARD_TOLERANCE).all())
    rows = tables.rows.repeat(counts)
    return Decisions(observations, masks, actions, seats, rewards[rows, seats], rows, rules), names


def _dealt(rules: Rules, hands: Sequence[dict[str, Any]]) -> Batch:
    starts = np.array([(hand["deal"], hand["carried"]) for hand in hands])
    deals, carried = starts.astype(np.int64, casting="safe").T
    _require(((starts >= 0).all(axis=1) & (deals < rules.deals)).all())
    _require((carried <= most_carried(rules, 1) * deals).all())
    texts = np.array([hand["cards"] for hand in hands], object)
    _require(texts.shape == (len(hands), rules.players))
    _require({*map(len, texts.flat)} == {HAND_SIZE * _LETTERS.itemsize - 1})
    letters = np.frombuffer(f"{' '.join(texts.flat)} ".encode("ascii"), _LETTERS)
    cards = _CARD_NUMBERS[letters["name"]].reshape(len(hands), -1)
    _require(np.isin(cards, deck(rules.ranks, rules.suits)).all())
    _require((letters["space"] == ord(" ")).all())
    _require(np.diff(np.sort(cards, axis=1)).all())
    cards = cards.reshape(len(hands), rules.players, HAND_SIZE)
    seats = (np.arange(rules.players) + deals[:, None]) % rules.players
    tables = Batch.on_cards(rules, np.take_along_axis(cards, seats[..., None], axis=1))
    tables.move_to_deal(deals, carried)
    return tables


def _require(is_usual: bool | np.bool_) -> None:
    if not is_usual:
        raise ValueError("a hand needs a closer look")
