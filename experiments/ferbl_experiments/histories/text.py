"""A hand's story as lines for the terminal."""

import itertools
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from ferbl_env.rendering.text import HIDDEN
from ferbl_experiments.histories.story import Seat, Story

_WIDTH = 100
_MARGIN = 17


def story_lines(story: Story) -> Iterator[str]:
    yield f"Hand {story.number}: {story.title}"
    names = max(cell_len(seat.name) for seat in story.seats)
    values = max(len(seat.value) for seat in story.seats)
    for number, seat in enumerate(story.seats):
        reward = f"{seat.reward:+.2f}".removesuffix(".00") if seat.reward else "0"
        yield (
            f"  seat {number}  {set_cell_size(seat.name, names)}  {_cards(seat):<11}  "
            f"{seat.value:<{values}}  {reward:>6}"
        )
    told = (step for step in story.steps if step.kind != "draw")
    for title, steps in itertools.groupby(told, lambda step: step.round):
        moves = [
            step.text if step.seat is None else f"{story.seats[step.seat].name}: {step.text}"
            for step in steps
        ]
        yield from _wrapped(title, moves)


def _cards(seat: Seat) -> str:
    known = seat.cards or seat.shown or seat.face_up
    return " ".join(known + (HIDDEN,) * (seat.held - len(known)))


def _wrapped(title: str, moves: list[str]) -> Iterator[str]:
    """Yield a round's moves beside its title, with no move broken over two lines."""
    line = f"  {title}".ljust(_MARGIN) + moves[0]
    for move in moves[1:]:
        if cell_len(f"{line}, {move},") > _WIDTH:
            yield f"{line},"
            line = " " * _MARGIN + move
        else:
            line += f", {move}"
    yield line
