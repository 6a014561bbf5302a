"""The rules of the betting: who acts, what is legal, and what a move does.

Cards never decide any of that, and nor do the amounts. So this is plain Python, from which
`automaton` makes the table that all the environments step by. A rule may go by the order of the
live players and by their number, but not by their positions: the walk numbers them afresh from 0
after each move.
"""

from dataclasses import dataclass

from ferbl_env.layout import (
    OUTCOMES,
    PASSED_AT_ENTRY,
    PASSED_AT_FIRST_BET,
    PASSED_UNOPENED,
    PHASES,
)
from ferbl_env.rules import CALL, PASS, Rules

ENTRY, EARLY, FACE_UP, BETTING = map(PHASES.index, ("entry", "early", "face_up", "betting"))
OVER = len(PHASES)
UNCONTESTED, SHOWDOWN, CARRIED = range(len(OUTCOMES))
# A move is an action without its amount or its cards. The viso and a check are calls.
RAISE, TURN_UP = CALL + 1, CALL + 2
NOBODY = -1
BIG_TABLE = 5  # from this many seats on, a deal needs three entrants to escape being carried


def first_stake(rules: Rules) -> int:
    """Return what staying in costs before any bet."""
    return rules.ante + (rules.entry != "none")


def largest_raise(rules: Rules, largest_bet: int) -> int:
    """Return the most that a bet or a raise may be, given the deal's largest so far or 1."""
    return min(rules.max_raise, 2 * largest_bet) if rules.doubling else rules.max_raise


@dataclass(slots=True)
class Betting:
    """One point of a deal's betting, where players are numbered in their order of play."""

    rules: Rules
    live: tuple[int, ...]
    phase: int = ENTRY
    actor: int = 0
    bets: int = 0  # bets and raises in this round
    bettor: int = 0  # who made the last of them
    closing: bool = False  # the last caller is deciding once more
    outcome: int = 0
    # What the last move brought about.
    payer: int = NOBODY  # who paid up to the stake
    drew: bool = False  # the live players got their last two cards
    row: int = 0  # in the observation: of `passed` for a pass, and of `bettor` for a raise

    def begin(self) -> None:
        if self.rules.entry == "none":
            self._begin_early_betting()
        elif self.rules.entry == "blind":
            self.payer, self.actor = 0, 1

    def legal_moves(self) -> tuple[int, ...]:
        if self.phase == OVER:
            return ()
        if self.phase == ENTRY:
            return PASS, CALL
        if self.phase == FACE_UP:
            return (TURN_UP,)
        if self.bets == 0:
            must_bet = self.phase == BETTING and self.rules.opening == "bet-or-pass"
            return PASS if must_bet else CALL, RAISE
        if self.closing:
            return CALL, RAISE
        has_right = self.rules.raising == "anyone" or self._after(self.actor) == self.bettor
        return (PASS, CALL, RAISE) if has_right and self._raise_is_left() else (PASS, CALL)

    def play(self, move: int) -> None:
        """Make a legal move for the player to act."""
        if move == PASS:
            place, self.row = self.live.index(self.actor), self._passing_row()
            self.live = self.live[:place] + self.live[place + 1 :]
        elif move != TURN_UP:
            self.payer = self.actor

        if self.phase == ENTRY:
            self._go_on_entering(move)
        elif self.phase == FACE_UP:
            self._go_on_turning_up()
        elif move == RAISE:
            self.row = self._next_slot()
            self.bets, self.bettor, self.closing = self.bets + 1, self.actor, False
            self.actor = self._after(self.actor)
        elif len(self.live) == 1:
            self._end(UNCONTESTED)
        elif not self._hand_on_turn(move):
            self._end_round()

    def _next_slot(self) -> int:
        return self.bets + (0 if self.phase == EARLY else self.rules.early_bets)

    def _passing_row(self) -> int:
        if self.phase == ENTRY:
            return PASSED_AT_ENTRY
        return PASSED_AT_FIRST_BET + self._next_slot() - 1 if self.bets else PASSED_UNOPENED

    def _go_on_entering(self, move: int) -> None:
        if move == PASS and self.actor == 0 and self.rules.entry == "viso":
            self.payer = self.actor = 1  # the forced viso
        if self.actor < self.live[-1]:
            self.actor += 1
            return
        quorum = 3 if self.rules.players >= BIG_TABLE else 2
        if self.rules.short_entry == "carry" and len(self.live) < quorum:
            self._end(CARRIED)
        elif len(self.live) == 1:
            self._end(UNCONTESTED)
        else:
            self._begin_early_betting()

    def _begin_early_betting(self) -> None:
        if self.rules.early_betting == "none":
            self._draw()
        else:
            self.phase, self.actor = EARLY, self.live[0]

    def _draw(self) -> None:
        self.drew, self.bets, self.bettor, self.closing = True, 0, 0, False
        if self.rules.face_up:
            self.phase, self.actor = FACE_UP, self.live[0]
        else:
            self._begin_betting()

    def _go_on_turning_up(self) -> None:
        if self.actor == self.live[-1]:
            self._begin_betting()
        else:
            self.actor = self._after(self.actor)

    def _begin_betting(self) -> None:
        self.phase, self.actor = BETTING, self.live[-1 if self.rules.opening == "last" else 0]

    def _hand_on_turn(self, move: int) -> bool:
        """Give the turn to whoever is next in this round, if anyone is."""
        following = self._after(self.actor)
        if self.bets == 0:
            first_only = self.phase == EARLY and self.rules.early_betting == "first"
            if following < self.actor or first_only:
                return False
        elif self.closing:
            return False
        elif following == self.bettor:
            if move != PASS or self.rules.raising != "last-caller" or not self._raise_is_left():
                return False
            self.closing, following = True, self.live[self.live.index(self.bettor) - 1]
        self.actor = following
        return True

    def _end_round(self) -> None:
        if self.phase == EARLY:
            self._draw()
        elif self.bets == 0 and self.rules.all_check == "carry":
            self._end(CARRIED)
        else:
            self._end(SHOWDOWN)

    def _end(self, outcome: int) -> None:
        self.phase, self.actor, self.outcome = OVER, NOBODY, outcome
        self.bets, self.bettor, self.closing = 0, 0, False

    def _raise_is_left(self) -> bool:
        return self.bets < (self.rules.early_bets if self.phase == EARLY else self.rules.max_raises)

    def _after(self, player: int) -> int:
        """Return the next live player round the table."""
        return next((other for other in self.live if other > player), self.live[0])
