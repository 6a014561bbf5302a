"""The study's pictures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ferbl_env.hands import RANKINGS
from ferbl_env.rules import Rules
from ferbl_experiments.rulebook import HandKind, hand_kinds
from rules_study.plan import ANTES, LEARNT, Results
from rules_study.tables import over_runs, per_hundred

_BLUE, _SKY, _ORANGE, _GREEN, _GREY = "#0072b2", "#56b4e9", "#e69f00", "#009e73", "#999999"
_ANTE_TITLES = ("no ante", "an ante of one viso")
_CHANGES = {
    "baseline": "baseline",
    "raising=last": "only the last may raise",
    "raising=anyone": "anyone may raise",
    "opening=check": "all may check or bet",
    "ties=split": "ties are split",
}


def draw_all(results: Results, folder: Path) -> None:
    figures = {"rarity": _rarity(), "seats": _seats(results), "face-up": _face_up(results)}
    for name, figure in figures.items():
        figure.savefig(folder / f"rules-{name}.png", dpi=100)


def _kinds(ranking: str) -> list[HandKind]:
    """The Austrian two aces are only "22 points", but stand where the Hungarian kind does."""
    kinds = hand_kinds(Rules(ranking=ranking))
    if ranking == "austrian":
        (aces,) = (kind for kind in _kinds("hungarian") if kind.title == "two aces")
        at = [kind.best for kind in kinds].index("22 points")
        rest = kinds[at]._replace(best="21 points", hands=kinds[at].hands - aces.hands)
        kinds[at : at + 1] = [aces, rest]
    return kinds


def _rarity() -> Figure:
    figure = Figure((10, 2.9), layout="constrained")
    kinds = {ranking: _kinds(ranking) for ranking in RANKINGS}
    for axes, (ranking, steps) in zip(figure.subplots(1, len(kinds)), kinds.items(), strict=True):
        counts = np.array([step.hands for step in steps])
        colours = np.where(counts < np.maximum.accumulate(counts), _ORANGE, _BLUE)
        colours[-1] = _GREY
        bars = axes.barh([step.title for step in steps], counts, color=colours, log=True)
        axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3)
        lowest = max(map(len, kinds.values())) - 0.4
        axes.set(title=ranking, xlim=(1, 3e7), ylim=(lowest, -0.6))
        axes.xaxis.set_visible(False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.supxlabel(
        "Hands of each kind, best first, on a logarithmic scale. "
        "Orange loses to a more common kind. Grey has no combination.",
        fontsize="medium",
    )
    return figure


def _seats(results: Results) -> Figure:
    figure = Figure((9, 4.2), layout="constrained")
    seats = {"first seat": _BLUE, "second seat": _ORANGE, "last seat": _GREEN}
    panels, rows = figure.subplots(1, len(ANTES), sharex=True, sharey=True), range(len(_CHANGES))
    for axes, ante in zip(panels, ANTES, strict=True):
        values = [over_runs(results.runs[name, ante], "values").mean(axis=0) for name in _CHANGES]
        for seat, (label, colour) in enumerate(seats.items()):
            places, worth = np.add(rows, 0.27 * (seat - 1)), np.array(values)[:, seat]
            bars = axes.barh(places, worth, 0.25, color=colour, label=label)
            axes.bar_label(bars, [f"{value:z.3f}" for value in worth], padding=3, fontsize="small")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=_ANTE_TITLES[ante], xlabel="visos a deal")
        axes.margins(x=0.22)
    panels[0].set_yticks(rows, _CHANGES.values())
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _face_up(results: Results) -> Figure:
    figure = Figure((10, 3.2), layout="constrained")
    names = ("bets", "bluffs", "steals", "showdowns")
    labels = ("hidden, solved exactly", "hidden, network", "face up, network")
    sides = list(zip(("baseline", *LEARNT), labels, (_GREY, _SKY, _BLUE), strict=True))
    panels = figure.subplots(1, len(names))
    for axes, name in zip(panels, names, strict=True):
        for side, (game, label, colour) in enumerate(sides):
            means, margins, _ = np.transpose(
                [per_hundred(results.runs[game, a], name) for a in ANTES]
            )
            places = np.add(ANTES, 0.31 * (side - 1))
            bars = axes.bar(places, means, 0.29, yerr=margins, color=colour, label=label)
            axes.bar_label(bars, fmt="%.1f", padding=2, fontsize="small")
        axes.set_xticks(ANTES, ("no ante", "ante"))
        axes.set(title=f"{name} in 100 deals")
        axes.margins(y=0.12)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
