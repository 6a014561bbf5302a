"""The state that `init` and `step` give, with Pgx's fields."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jax import Array

from ferbl_env.cards import card_names
from ferbl_env.engine.automaton import automaton_of
from ferbl_env.jax.dealing import pairs_in
from ferbl_env.jax.play import Deal
from ferbl_env.rules import Rules

ENV_ID = "ferbl"
_LINE, _WIDTH = 18, 520  # of the picture, in pixels


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """Holds one table. Under `vmap`, each field has a leading axis of tables.

    Attributes:
        current_player: The seat to act. Once the episode is over, it is the last that acted.
        observation: What that seat sees, `[D]` float32, as `Game.observe` gives it.
        rewards: The visos that the last step paid each seat, `[players]` float32.
        terminated: Whether the episode is over.
        truncated: This is always false, since every episode ends by itself.
        legal_action_mask: The legal actions, `[A]`. Once the episode is over, all are true.
    """

    current_player: Array
    observation: Array
    rewards: Array
    terminated: Array
    truncated: Array
    legal_action_mask: Array
    _step_count: Array
    _illegal: Array
    _deal: Deal
    _words: Array | None  # the key of the later deals, if there are any and they are not `_given`
    _given: Array | None  # [deals, positions]
    _rules: Rules = dataclasses.field(metadata={"static": True})

    @property
    def illegal(self) -> Array:
        """Whether the last action was illegal, and so was replaced by the lowest legal one."""
        return self._illegal

    @property
    def env_id(self) -> str:
        """The environment's name, which is "ferbl"."""
        return ENV_ID

    def replace(self, **changes: Any) -> Self:
        """Return a copy in which the fields that are named in `changes` have new values."""
        return dataclasses.replace(self, **changes)

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """Return a picture that lists the whole of each table, hidden cards included.

        Args:
            color_theme: With "dark", the text is white on black.
            scale: The factor by which the picture is enlarged.
        """
        deals = jax.device_get(self._deal)
        lines = [
            line
            for index in np.ndindex(deals.node.shape)
            for line in (*_lines(self._rules, Deal._make(field[index] for field in deals)), "")
        ]
        height, scale = _LINE * len(lines), scale or 1
        ink, paper = ("white", "black") if color_theme == "dark" else ("black", "white")
        texts = (f'<text x="8" y="{_LINE * n}">{line}</text>' for n, line in enumerate(lines, 1))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
            f'width="{_WIDTH * scale:g}" height="{height * scale:g}" '
            f'style="font: 13px monospace" fill="{ink}">'
            f'<rect width="100%" height="100%" fill="{paper}"/>{"".join(texts)}</svg>'
        )

    def save_svg(
        self, filename: str | Path, *, color_theme: str | None = None, scale: float | None = None
    ) -> None:
        """Write to the file `filename` what `to_svg` gives for `color_theme` and `scale`."""
        picture = self.to_svg(color_theme=color_theme, scale=scale)
        Path(filename).write_text(picture, encoding="utf-8")

    def _repr_html_(self) -> str:
        return self.to_svg()


def _lines(rules: Rules, deal: Deal) -> list[str]:
    node = automaton_of(rules).nodes[int(deal.node)]
    lines = [f"deal {deal.number}, pot {deal.pot}"]
    for seat in range(rules.players):
        position = (seat - int(deal.number)) % rules.players
        first, second = (list(map(int, pair)) for pair in pairs_in(deal.hands[position]))
        held = first + second * int(deal.drawn >> position & 1)
        shown = [card for up in deal.up[position : position + 1] if up for card in pairs_in(up)[0]]
        notes = [" ".join(card_names(held)), f"paid {deal.paid[position]}"]
        notes += [f"shows {' '.join(card_names(map(int, shown)))}"] * bool(shown)
        notes += ["passed"] * (not node["live"] >> position & 1)
        notes += ["to act"] * int(node["actor"] == position)
        lines.append(f"seat {seat}: {', '.join(notes)}")
    return lines
