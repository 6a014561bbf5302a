"""A session at the terminal: deals, one after another, until the person leaves."""

import contextlib
import importlib
import io
import sys
from typing import cast

from ferbl_agents.ranges.odds import showdown_odds
from ferbl_env.errors import InputError
from ferbl_env.moves import MAX_TEXT, plain, read_move
from ferbl_env.policy import Agent
from ferbl_env.views import View
from ferbl_experiments.app.advice.coaching import hint_for
from ferbl_experiments.app.advice.reading import describe_odds
from ferbl_experiments.app.session import Session
from ferbl_experiments.app.terminal.screen import Screen
from ferbl_experiments.text import printable

# Piped input is read only when the person is to act, which some tables never come to.
MAX_IDLE_DEALS = 100

_REQUESTS = {
    "hint": "hint h advise advice rada porad napoveda",
    "help": "help ? pomoc",
    "rules": "rules pravidla",
    "score": "score scores skore stav",
    "beliefs": "beliefs belief",
    "quit": "quit q exit leave konec koncim",
}
_COMMANDS = {word: command for command, words in _REQUESTS.items() for word in words.split()}


def command_in(line: str) -> str | None:
    """Return the request in a line that is not a move, such as "hint", or None."""
    return _COMMANDS.get(plain(line).rstrip(".!"))


class Keyboard:
    """Standard input, which is read a line at a time."""

    def __init__(self) -> None:
        self._input = sys.stdin or io.StringIO()
        self.is_terminal = self._input.isatty()
        if isinstance(self._input, io.TextIOWrapper):
            self._input.reconfigure(errors="replace")
        if self.is_terminal:
            with contextlib.suppress(ImportError):  # line editing, which Windows lacks
                importlib.import_module("readline")

    def read(self, prompt: str) -> str:
        """Return one stripped line, or raise EOFError at the end of the input."""
        try:
            line = input(prompt) if self.is_terminal else self._read_piped(prompt)
        except (EOFError, KeyboardInterrupt):
            print()
            raise
        return line.replace("\ufeff", "").strip()

    def _read_piped(self, prompt: str) -> str:
        """Echo the line, as a terminal would. Of one that is too long, enough is kept to say so."""
        print(prompt, end="", flush=True)
        line = rest = self._input.readline(2 * MAX_TEXT)
        if not line:
            raise EOFError
        while rest and not rest.endswith("\n"):
            rest = self._input.readline(MAX_TEXT)
        print(printable(line.strip().lstrip("\ufeff")[:80]))
        return line


class TerminalGame:
    """In play, the screen is handed only the person's own view, so it can show no hidden card."""

    def __init__(self, session: Session, screen: Screen, keyboard: Keyboard) -> None:
        self._session, self._screen, self._keyboard = session, screen, keyboard
        self._idle_deals = 0

    def run(self, deals: int | None = None) -> None:
        """Play until `deals` are over or the person leaves."""
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            while True:
                self._play_deal()
                if self._session.deals == deals or self._idle_deals >= MAX_IDLE_DEALS:
                    return
                if self._keyboard.is_terminal:
                    self._wait()
                self._session.next_deal()

    def _play_deal(self) -> None:
        session, screen = self._session, self._screen
        screen.begin_deal(session.deals + 1, session.names, session.view)
        self._idle_deals += not self._keyboard.is_terminal
        while not session.result:
            screen.follow(session.view)
            if session.is_your_turn:
                session.play(self._your_move(session.view))
            else:
                session.let_rival_move()
        screen.end_deal(session.view, session.result)
        screen.scores(session.seating.names, session.scores)

    def _your_move(self, view: View) -> int:
        self._idle_deals = 0
        self._screen.your_turn(view)
        while True:
            line = self._keyboard.read(self._screen.prompt(view))
            try:
                if command_in(line) == "hint":
                    self._hint(view)
                elif line and not self._obey(line):
                    return read_move(view, line)
            except InputError as error:
                self._screen.complain(str(error))

    def _hint(self, view: View) -> None:
        adviser = self._session.seating.house
        self._screen.note(f"Your chance to win: {describe_odds(showdown_odds(view))}")
        hint = hint_for(self._session.table, cast(Agent, adviser.player))
        self._screen.hint(view, adviser.name, hint)

    def _wait(self) -> None:
        while line := self._keyboard.read("Press Enter for the next deal, or q to leave > "):
            if not self._obey(line):
                return

    def _obey(self, line: str) -> bool:
        """Carry out a request that is not a move, if the line is one."""
        match command_in(line):
            case "quit":
                raise EOFError
            case "help":
                self._screen.help()
            case "rules":
                self._screen.rules(self._session.rules)
            case "score":
                self._screen.scores(self._session.seating.names, self._session.scores)
            case "beliefs":
                self._screen.beliefs(self._session.beliefs())
            case _:
                return False
        return True
