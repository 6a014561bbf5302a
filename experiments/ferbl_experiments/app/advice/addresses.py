"""The addresses of spots in the explorer."""

from typing import NamedTuple
from urllib.parse import urlencode

from ferbl_env.moves import event_name, parse_moves
from ferbl_env.rules import Rules
from ferbl_env.views import FORCED, View
from ferbl_experiments.app.advice.spots import Spot, find_spot

HOST, PORT = "127.0.0.1", 8041
USUAL_ADDRESS = f"http://{HOST}:{PORT}/"


class Place(NamedTuple):
    """A spot, as an address gives it."""

    rules: Rules
    moves: str
    deal: int = 0
    carried: int = 0

    @classmethod
    def of(cls, view: View) -> "Place":
        chosen = (event for event in view.history if event.kind not in FORCED)
        moves = ",".join(event_name(event, view.rules) for event in chosen)
        return cls(view.rules, moves, view.deal, view.pot - sum(view.paid))

    def spot(self) -> Spot:
        return find_spot(self.rules, parse_moves(self.moves), self.deal, self.carried)

    def query(self, **more: str) -> str:
        """Return what follows "explore?" in the address."""
        own = {"moves": self.moves, "deal": self.deal, "carried": self.carried, **more}
        return urlencode(rule_fields(self.rules) | {k: v for k, v in own.items() if v}, safe=",")


def rule_fields(rules: Rules) -> dict[str, str]:
    """Return rules as an address has them: a preset as `rules`, and other options by name."""
    preset, *changes = str(rules).split(", ")
    return {"rules": preset, **dict(change.split("=") for change in changes)}
