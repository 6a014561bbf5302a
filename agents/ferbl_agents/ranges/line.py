"""Ranges along one line of play, which is the sequence of decisions that led to one table."""

import abc
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ferbl_agents.play.seats import describe_without_cards, take_seat
from ferbl_agents.policies.declarations import (
    Dependence,
    ask_checked,
    dependence_of,
    shows_by_table,
)
from ferbl_agents.progress import Report, silent
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, NUM_ORDERS, hand_classes
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.arrays import Floats, Ints
from ferbl_env.bots.contract import Player
from ferbl_env.cards import HAND_SIZE, deck
from ferbl_env.core import FACE_UP, NO_CARD, Batch
from ferbl_env.hand_arrays import PAIR_NUMBERS, card_masks, card_sets
from ferbl_env.policy import Agent

_LEAST_CHANCE = 1e-4
_REPORTS = 200  # of progress, while a bot is asked about one decision
_CHUNK = 20_000  # tables that an agent is asked about at once


class Decision(NamedTuple):
    """A table just before a move, and the action that was played there."""

    table: Batch
    action: int

    @property
    def position(self) -> int:
        return int(self.table.actors[0])


class Line:
    """The decisions of the deal at `table`, which is a batch of one, from the deal's start.

    Arrays of hands have the shape [..., 2] or [..., 4], with the cards in the order dealt.
    """

    def __init__(self, table: Batch) -> None:
        self.table, self.rules = table, table.rules
        self.decisions: list[Decision] = []
        replay = self._dealt(table.cards[:, : self.rules.players])
        for action in table.actions[0, : table.decisions[0]].tolist():
            self.decisions.append(Decision(replay.take(replay.rows), action))
            replay.act(replay.rows, [action])

    def reach(self, agent: Agent, position: int, hands: Ints, doubt: float = 0.0) -> Floats:
        """Return [...]: the chance that `agent` makes a position's moves with each of `hands`.

        See `doubted` for `doubt`.
        """
        return self._reach(_AgentAsker(agent, position, hands), doubt)

    def choices(
        self, player: Player, hands: Ints, report: Report = silent
    ) -> tuple[Floats, Floats]:
        """Return the reach [...] of `hands` for the seat to act, and its probabilities [..., A].

        A bot plays the line once with each hand, so both are samples of its play.
        """
        position = int(self.table.actors[0])
        if isinstance(player, Agent):
            # The numbers of the actions that show cards depend on the order of dealing.
            asker: _Asker = _AgentAsker(player, position, hands, self.table.phases[0] == FACE_UP)
        else:
            asker = _BotAsker(player, position, hands, self, report)
        reach, answers = self._reach(asker, 0.0), asker.ask(self.table)
        return reach, answers.probabilities[answers.rows].reshape(*reach.shape, -1)

    def possible_hands(self, position: int, without: Collection[int] = ()) -> Ints:
        """Return [orders, n, 2 or 4]: each hand that a position can hold, in each order of dealing.

        The hands agree with the face-up cards, and hold none of the cards `without`. They are pairs
        until the position has come to act on four cards, since its moves say nothing of the others.
        """
        turns = [*(decision.table for decision in self.decisions), self.table]
        if not any(turn.drawn[0] and turn.actors[0] == position for turn in turns):
            return card_sets(self._unseen(without), 2)[None]
        return self.whole_hands(position, without)

    def whole_hands(self, position: int, without: Collection[int] = ()) -> Ints:
        """Do as `possible_hands`, but with four cards whether or not the position has them yet."""
        shown = self.table.face_up[0, position][self.table.face_up[0, position] != NO_CARD]
        hidden = card_sets(self._unseen(without), HAND_SIZE - len(shown))
        return in_every_order(np.hstack([np.tile(shown, (len(hidden), 1)), hidden]))

    def _unseen(self, without: Collection[int]) -> list[int]:
        rules, face_up = self.rules, self.table.face_up[0, : self.rules.players]
        return sorted(set(deck(rules.ranks, rules.suits)) - {*face_up.ravel().tolist(), *without})

    def on_cards(self, cards: Ints) -> Batch:
        """Return tables at the end of this line, where `cards` [tables, positions, 4] were dealt.

        Each hand must hold the cards that its position has turned up.
        """
        tables = self._dealt(cards)
        for decision in self.decisions:
            tables.act(tables.rows, self._actions(decision, tables))
        return tables

    def _dealt(self, cards: Ints) -> Batch:
        deal, carried = DealStart.of(self.table)
        return Batch.on_cards(self.rules, np.roll(cards, deal, axis=1), deal, carried)

    def _actions(self, decision: Decision, tables: Batch) -> Ints:
        """Return [tables]: the action that looks like `decision`, whatever cards each table has."""
        if decision.table.phases[0] == FACE_UP:
            return tables.actions_turning_up(self.table.face_up[0, decision.position])
        return np.full(len(tables), decision.action)

    def _reach(self, asker: "_Asker", doubt: float) -> Floats:
        reach = np.ones(len(asker.hands))
        for decision in self.decisions:
            if decision.position == asker.position:
                tables, probabilities, rows = asker.ask(decision.table)
                chances = probabilities[tables.rows, self._actions(decision, tables)]
                reach *= doubted(chances[rows], doubt)
        return reach.reshape(asker.shape)


def doubted(chances: Floats, doubt: float) -> Floats:
    """Return each hand's chance of a move, if the share `doubt` of such moves come from any hand.

    A move that no hand makes then leaves a range as it was.
    """
    return np.asarray((1 - doubt) * chances + doubt * max(chances.mean(), _LEAST_CHANCE))


def in_every_order(hands: Ints) -> Ints:
    """Turn `hands` [n, 4] into [6, n, 4], with each choice of the two cards that came first."""
    return np.asarray(hands[:, DRAW_ORDERS].swapaxes(0, 1))


class _Answers(NamedTuple):
    tables: Batch  # the decision, with each hand that was asked about
    probabilities: Floats  # [tables, A]
    rows: Ints  # [hands]: the table that answers for each hand


class _Asker(abc.ABC):
    """Asks a player what it does with each of some hands, at one decision after another."""

    def __init__(self, position: int, hands: Ints) -> None:
        self.position, self.shape = position, hands.shape[:-1]
        hands = hands.reshape(-1, hands.shape[-1])
        # Any cards can stand in for two that are not dealt yet.
        self.hands = hands if hands.shape[1] == HAND_SIZE else np.tile(hands, 2)

    @abc.abstractmethod
    def ask(self, table: Batch) -> _Answers:
        """Return the answers at one of the position's decisions, which must come in order."""


class _AgentAsker(_Asker):
    """Asks about only one hand of those that the agent cannot tell apart, which is far quicker."""

    def __init__(self, agent: Agent, position: int, hands: Ints, in_order: bool = False) -> None:
        super().__init__(position, hands)
        self._agent, self._in_order, self._rng = agent, in_order, np.random.default_rng(0)
        self._distinct: dict[tuple[bool, bool], tuple[Ints, Ints]] = {}  # by stage of the deal

    def ask(self, table: Batch) -> _Answers:
        stage = bool(table.drawn[0]), bool(table.phases[0] == FACE_UP)
        if stage not in self._distinct:
            keys = _keys(self._agent, table, self.hands, self._in_order)
            self._distinct[stage] = np.unique(keys, return_index=True, return_inverse=True)[1:]
        firsts, rows = self._distinct[stage]
        tables = table.take(np.zeros(len(firsts), np.int64))
        tables.give(self.position, self.hands[firsts])
        starts = range(0, len(tables), _CHUNK)
        chunks = (Batch(table.rules, tables.states[at : at + _CHUNK]) for at in starts)
        answers = [ask_checked(self._agent, chunk, self._rng) for chunk in chunks]
        return _Answers(tables, np.concatenate(answers), rows)


class _BotAsker(_Asker):
    """Seats a bot at one table for each hand, so that it can remember its earlier decisions."""

    def __init__(self, bot: Player, position: int, hands: Ints, line: Line, report: Report) -> None:
        super().__init__(position, hands)
        table, self._report, self._asked = line.table, report, 0
        turns = 1 + sum(decision.position == position for decision in line.decisions)
        self._questions = len(self.hands) * turns
        self._tables = table.take(np.zeros(len(self.hands), np.int64))
        places = np.arange(table.rules.players) == self._tables.seats(self._tables.rows)[:, None]
        self._seat = take_seat(bot, self._tables, places, describe=describe_without_cards)

    def ask(self, table: Batch) -> _Answers:
        tables = self._tables
        tables.states[:] = table.states
        tables.give(self.position, self.hands)
        answers = []
        for rows in np.array_split(tables.rows, min(len(tables), _REPORTS)):
            answers.append(self._seat.probabilities(rows))
            self._asked += len(rows)
            self._report(self._asked / self._questions, "")
        return _Answers(tables, np.concatenate(answers), tables.rows)


def _keys(agent: Agent, table: Batch, hands: Ints, in_order: bool) -> Ints:
    """Number `hands` [n, 4] so that the agent plays all those with one number alike.

    An observation hides the names of the suits, and an agent may declare that it uses less still.
    Every hand has its own number when the agent shows cards and the answers are wanted `in_order`.
    """
    classes, dependence = hand_classes(table.rules), dependence_of(agent, table.rules)
    first = PAIR_NUMBERS[hands[:, 0], hands[:, 1]]
    if not table.drawn[0]:
        return classes.class_of_pair[first]
    if table.rules.face_up:
        by_order = table.phases[0] == FACE_UP and (in_order or not shows_by_table(agent))
        by_order |= dependence is Dependence.DRAW_ORDER
        return np.arange(len(hands)) if by_order else card_masks(hands)
    dealt = classes.dealt_classes(hands)
    if dependence is Dependence.STRENGTH:
        return classes.level_columns[dealt // NUM_ORDERS]
    return np.asarray(dealt if dependence is Dependence.DRAW_ORDER else dealt // NUM_ORDERS)
