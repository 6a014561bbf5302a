"""Calling a bot's methods, in whichever process it runs, and wording what goes wrong."""

import traceback
from collections.abc import Callable
from typing import Any

from ferbl_agents.play.bots import Bot
from ferbl_agents.play.copies import copier
from ferbl_env.actions import as_action
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View, describe_situation

MAX_ERROR_CHARACTERS = 300
MAX_TRACEBACK_CHARACTERS = 8000


class BotError(InputError):
    """A bot raised, or gave an answer that cannot be played."""

    def __init__(self, message: str, traceback: str | None = None) -> None:
        super().__init__(message)
        self.traceback = traceback


def raised(error: BaseException, where: str) -> BotError:
    """The fault for an exception that a bot's code raised."""
    own_frames = error.__traceback__ and error.__traceback__.tb_next
    lines = traceback.format_exception(type(error), error, own_frames)
    try:
        words = " ".join(str(error)[:MAX_ERROR_CHARACTERS].split())
    except Exception:
        words = ""
    what = f"{type(error).__name__}: {words}" if words else type(error).__name__
    text = "".join(line[: MAX_TRACEBACK_CHARACTERS // 4] for line in lines)
    return BotError(f"the bot raised {what} {where}".rstrip(), text[-MAX_TRACEBACK_CHARACTERS:])


def has_hook(bot: object, name: str) -> bool:
    return callable(getattr(bot, name, None))


class Instances:
    """One bot at many tables. With hooks, or if `separate`, each match and seat has its own copy.

    A copy is made, and its `start_match` is called, when it is first needed.
    """

    def __init__(
        self,
        bot: Bot,
        rules: Rules,
        separate: bool = False,
        before_call: Callable[[], None] = lambda: None,
    ) -> None:
        self._bot, self._rules, self._before_call = bot, rules, before_call
        self._starts, self.hears_results = has_hook(bot, "start_match"), has_hook(bot, "end_deal")
        self._separate = separate or self._starts or self.hears_results
        self._copy: Callable[[], Bot] | None = None
        self._copies: dict[tuple[int, int], Any] = {}

    def act(self, table: int, view: View) -> int:
        """The bot's action, which is legal, or else a BotError."""
        bot = self._instance(table, view.seat) if self._separate else self._bot
        legal = view.legal_actions
        self._before_call()
        try:
            answer = bot.act(view)
        except (Exception, SystemExit) as error:
            raise raised(error, f"for {describe_situation(view)}") from error
        try:
            if (action := as_action(answer)) in legal:
                return action
        except Exception:  # an answer's own __index__ may raise anything
            pass
        raise BotError(
            f"the bot answered {_quoted(answer)} for {describe_situation(view)}, "
            f"where the legal actions are {list(legal)}"
        )

    def end_deal(self, table: int, seat: int, result: DealResult) -> None:
        """Tell a bot that `hears_results` how a deal ended."""
        bot = self._instance(table, seat)
        self._before_call()
        try:
            bot.end_deal(result)
        except (Exception, SystemExit) as error:
            raise raised(error, "in end_deal") from error
        finally:
            if result.deal + 1 == self._rules.deals:
                del self._copies[table, seat]

    def _instance(self, table: int, seat: int) -> Any:
        if (table, seat) not in self._copies:
            self._before_call()
            try:
                self._copy = self._copy or copier(self._bot)
                self._copies[table, seat] = self._copy()
            except (Exception, SystemExit) as error:
                raise raised(error, "when it was copied for a match") from error
            if self._starts:
                self._before_call()
                try:
                    self._copies[table, seat].start_match(self._rules, seat)
                except (Exception, SystemExit) as error:
                    raise raised(error, "in start_match") from error
        return self._copies[table, seat]


def _quoted(answer: object) -> str:
    try:
        return brief(answer)
    except Exception:  # such as a number with too many digits to print
        return f"an unprintable {type(answer).__name__}"
