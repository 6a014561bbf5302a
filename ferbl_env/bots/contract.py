"""The contract of a bot."""

from typing import Protocol, TypeAlias, runtime_checkable

from ferbl_env.policy import Agent
from ferbl_env.views import View


@runtime_checkable
class Bot(Protocol):
    """A bot is the simpler kind of player, which picks one action at a time.

    It may also have the hooks `start_match(self, rules, seat)` and `end_deal(self, result)`. Then
    each match and seat has its own copy of it.
    """

    def act(self, view: View) -> int:
        """Return one of the legal actions of `view`, which holds all that the seat may know."""
        ...


Player: TypeAlias = Agent | Bot

HOOKS = ("start_match", "end_deal")


def hooks_of(player: object) -> list[str]:
    """Return the names of the hooks that `player` has."""
    return [name for name in HOOKS if callable(getattr(player, name, None))]
