"""What all the pictures share."""

import textwrap
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from ferbl_agents.storage.files import replacing

_SIGNS_AN_INCH = 9.2


def set_title(figure: Figure, title: str) -> None:
    lines = textwrap.fill(title, int(_SIGNS_AN_INCH * figure.get_figwidth()))
    figure.suptitle(lines, fontsize=14, fontweight="bold", parse_math=False)


def save_picture(figure: Figure, path: Path) -> None:
    """Write `figure` atomically, in the format that the path's suffix names."""
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # of a name in another script
        figure.savefig(scratch, dpi=100)
