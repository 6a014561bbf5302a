"""Drawing a ranking: the payoff table as a heat map, with the ratings beside it."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ferbl_experiments.pictures import save_picture, set_title
from ferbl_experiments.ranking.result import Ranking
from ferbl_experiments.text import printable, short_names

_MOST_WRITTEN = 16  # agents, above which the cells are too small for figures
_LONGEST_NAME = 36
_PANEL_WIDTH = 1.9  # inches


def draw_ranking(ranking: Ranking, path: Path) -> None:
    order, ratings = ranking.order, ranking.ratings()
    short = short_names([printable(ranking.agents[own]) for own in order], _LONGEST_NAME)
    names = [f"{name}  {place}" for place, name in enumerate(short, start=1)]
    side = max(3.5, len(order) * (0.55 if len(order) <= _MOST_WRITTEN else 0.22))
    width = side + _PANEL_WIDTH * len(ratings) + 0.09 * max(map(len, names)) + 1
    figure = Figure(figsize=(max(width, 9), side + 1.5), layout="constrained")
    how = "exact" if ranking.exact else f"from {ranking.deals:,} deals each"
    set_title(figure, f"{ranking.rules}: payoffs in visos a deal, {how}")
    table, *panels = figure.subplots(
        1, 1 + len(ratings), sharey=True, width_ratios=[side, *[_PANEL_WIDTH] * len(ratings)]
    )
    _draw_payoffs(table, np.array(ranking.payoffs)[order][:, order], names)
    for panel, (title, figures) in zip(panels, ratings.items(), strict=True):
        bars = panel.barh(range(len(order)), [figures[own].value for own in order], color="#8fc1e3")
        for bar, own in zip(bars, order, strict=True):
            place = 0.97, bar.get_center()[1]
            style = {"ha": "right", "va": "center", "transform": panel.get_yaxis_transform()}
            panel.text(*place, figures[own].text(), fontsize=9, **style)
        panel.set_title(title)
        panel.tick_params(left=False)
    save_picture(figure, path)


def _draw_payoffs(axes: Axes, payoffs: np.ndarray, names: list[str]) -> None:
    most, places = np.abs(payoffs).max() or 1, range(len(names))
    image = axes.imshow(payoffs, cmap="RdBu", vmin=-most, vmax=most, aspect="auto")
    axes.set_yticks(places, names, parse_math=False)
    axes.set_xticks(places, [str(place + 1) for place in places], fontsize=8)
    axes.set_title("what it wins alone")
    axes.set_xlabel("at a table of the agent with this number")
    if len(names) > _MOST_WRITTEN:
        axes.figure.colorbar(image, ax=axes, location="bottom", shrink=0.5, aspect=40, pad=0.01)
        return
    for (row, column), payoff in np.ndenumerate(payoffs):
        colour = "white" if abs(payoff) > 0.6 * most else "black"
        text = "" if row == column else f"{payoff:+z.3f}"
        axes.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
