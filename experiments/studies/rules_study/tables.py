"""The study's tables, in Markdown."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ferbl_agents.evaluation.result import describe_bounds
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env.arrays import Floats
from ferbl_env.hands import RANKINGS, ranking_table
from ferbl_env.rules import Rules
from ferbl_experiments.rulebook import hand_kinds
from rules_study import play_stats, rankings
from rules_study.plan import (
    ANTES,
    CHANGES,
    CZECH,
    EXACT,
    FOUR_SEATS,
    LEARNT,
    Results,
)
from rules_study.runs import Figures

_STAT_COLUMNS = (*play_stats.NAMES, "bluffs of bets", "spread")


def report(results: Results) -> Iterator[str]:
    for ranking in RANKINGS:
        kinds = {kind.title: kind.hands for kind in hand_kinds(Rules(ranking=ranking))}
        yield f"Hands in {ranking}: {kinds}"
    classes, weak = hand_classes(CZECH), play_stats.is_weak(CZECH)
    share = classes.hand_chances @ weak[classes.levels]
    yield f"Weak hands: up to {ranking_table(CZECH.ranking).names[weak.sum() - 1]}, {share:.1%}"
    wins = ", ".join(f"{chance:.1%}" for chance in results.common_wins[(CZECH.ranking,)])
    tied = ", ".join(_percent(*results.showdowns[ante]["tied"]) for ante in ANTES)
    yield f"Best hand of three, by seat: {wins}. Tied showdowns, by ante: {tied}"
    yield _values(results)
    yield _changes(results)
    yield _disputes(results)
    yield _forced_viso(results)
    yield _exact_stats(results)
    yield _four_seats(results)
    yield _face_up(results)


def over_runs(runs: list[Figures], name: str) -> Floats:
    return np.array([run[name] for run in runs])


def per_hundred(runs: list[Figures], name: str) -> tuple[float, float, float]:
    """Return a statistic in 100 deals: the runs' mean, its sampling margin, and their range."""
    means, *margins = 100 * over_runs(runs, name).reshape(len(runs), -1).T
    return float(means.mean()), float(np.max(margins, initial=0)), float(np.ptp(means))


def _values(results: Results) -> str:
    def cells(runs: list[Figures]) -> list[str]:
        values = over_runs(runs, "values")
        return [
            ", ".join(f"{value:z.3f}" for value in values.mean(axis=0)),
            f"{over_runs(runs, 'nash_conv').max():.4f}",
            _spread(runs, np.ptp(values, axis=0).max(), 4),
        ]

    return _table(
        ["game", "no ante", "NashConv", "spread", "ante", "NashConv", "spread"],
        ([name, *(c for a in ANTES for c in cells(results.runs[name, a]))] for name in EXACT),
    )


def _changes(results: Results) -> str:
    """Tabulate what each seat gains on the baseline, and the widest range over pairs of starts."""

    def cells(name: str, ante: int) -> list[str]:
        new, old = (over_runs(results.runs[game, ante], "values") for game in (name, "baseline"))
        gains = (new[:, None] - old).reshape(-1, CZECH.players)
        return [
            ", ".join(f"{gain:+z.3f}" for gain in gains.mean(axis=0)),
            f"{np.ptp(gains, axis=0).max():.4f}",
        ]

    return _table(
        ["change from the baseline", "no ante", "spread", "ante", "spread"],
        ([name, *(c for ante in ANTES for c in cells(name, ante))] for name in CHANGES),
    )


def _disputes(results: Results) -> str:
    return _table(
        ["rankings", "three random hands", "showdowns, no ante", "showdowns, ante"],
        (
            [
                " and ".join(group) if len(group) == 2 else "not all three agree",
                f"{1 - sum(results.common_wins[group]):.2%}",
                *(_percent(*results.showdowns[ante][" and ".join(group)]) for ante in ANTES),
            ]
            for group in rankings.GROUPS
        ),
    )


def _forced_viso(results: Results) -> str:
    def row(name: str, ante: int) -> list[str]:
        runs = results.runs[name, ante]
        forced, saved = over_runs(runs, "forced"), over_runs(runs, "saved by passing")
        return [
            name,
            str(ante),
            f"{forced.min():.1%} to {forced.max():.1%}",
            f"{saved.min():.3f} to {saved.max():.3f}",
        ]

    return _table(
        ["game", "ante", "the second seat is forced", "a right to pass would save it"],
        (row(name, ante) for name in ("baseline", "ties=split") for ante in ANTES),
    )


def _exact_stats(results: Results) -> str:
    return _table(
        ["in 100 deals", "ante", *_STAT_COLUMNS],
        (
            [name, str(ante), *_stat_cells(results.runs[name, ante])]
            for ante in ANTES
            for name in ("baseline", "opening=check")
        ),
    )


def _four_seats(results: Results) -> str:
    def cells(runs: list[Figures]) -> list[str]:
        values = ", ".join(f"{value:z.3f}" for value in runs[0]["values"])
        return [f"{values} ± {runs[0]['margin']:.4f}", *_sampled_cells(runs)]

    return _table(
        ["game", "ante", "values", *_STAT_COLUMNS, "NashConv"],
        ([name, str(a), *cells(results.runs[name, a])] for a in ANTES for name in FOUR_SEATS),
    )


def _face_up(results: Results) -> str:
    return _table(
        ["in 100 deals", "ante", *_STAT_COLUMNS, "NashConv"],
        ([name, str(a), *_sampled_cells(results.runs[name, a])] for a in ANTES for name in LEARNT),
    )


def _sampled_cells(runs: list[Figures]) -> list[str]:
    return [*_stat_cells(runs), describe_bounds(runs[0]["nash_conv_bounds"])]


def _stat_cells(runs: list[Figures]) -> list[str]:
    found = {name: per_hundred(runs, name) for name in play_stats.NAMES}
    return [
        *(
            f"{mean:.1f}" + (f" ± {margin:.2f}" if margin else "")
            for mean, margin, _ in found.values()
        ),
        f"{found['bluffs'][0] / found['bets'][0]:.0%}",
        _spread(runs, max(spread for _, _, spread in found.values()), 1),
    ]


def _spread(runs: list[Figures], spread: float, digits: int) -> str:
    return f"{spread:.{digits}f}" if len(runs) > 1 else ""


def _percent(share: float, margin: float) -> str:
    return f"{100 * share:.1f} ± {margin:.1%}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([head, "|---" * len(header) + "|", *body])
