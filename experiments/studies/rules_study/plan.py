"""The games that the study compares, and how long each is solved."""

from typing import NamedTuple

import numpy as np

from ferbl_env.rules import Rules
from rules_study import rankings
from rules_study.runs import Figures, Runs

ANTES = (0, 1)
CZECH = Rules.preset("czech", players=3)
# A third bet makes the larger trees too slow.
SHORT = CZECH.replace(max_raises=2)
RUNS = 3  # of a game. The first exact run starts evenly, and the others at random.


class Game(NamedTuple):
    rules: Rules
    iterations: tuple[int, int] = (150, 250)  # by ante
    runs: int = RUNS


BEGUN = "baseline, one iteration"  # shows how far apart the starts are
CHANGES = {
    "raising=last": Game(SHORT.replace(raising="last")),
    "raising=anyone": Game(SHORT.replace(raising="anyone")),
    "opening=check": Game(SHORT.replace(opening="check")),
    "ties=split": Game(SHORT.replace(ties="split"), (100, 150)),
}
EXACT = {
    "baseline": Game(SHORT),
    **CHANGES,
    "three bets": Game(CZECH, runs=1),
    "three bets, raising=last": Game(CZECH.replace(raising="last"), runs=1),
    "three bets, raising=anyone": Game(CZECH.replace(raising="anyone"), runs=1),
    BEGUN: Game(SHORT, (1, 1)),
}
FOUR_SEATS = {
    f"four seats, {name}": Game(game.rules.replace(players=4), (160, 160), runs=1)
    for name, game in {"baseline": Game(SHORT), **CHANGES}.items()
}
LEARNT = {
    "cards hidden": Game(SHORT, (2000, 2000), runs=1),
    "cards face up": Game(SHORT.replace(face_up=True), (2000, 2000), runs=1),
}


class Results(NamedTuple):
    runs: dict[tuple[str, int], list[Figures]]  # by game and ante: one for each start
    common_wins: dict[tuple[str, ...], list[float]]  # by group of rankings
    showdowns: dict[int, Figures]  # by ante


def carry_out(runs: Runs, seed: int) -> Results:
    dealing, *starts, sampling = np.random.SeedSequence(seed).generate_state(RUNS + 1).tolist()

    def solve(name: str, rules: Rules, start: int | None, iterations: int) -> Figures:
        if name in EXACT:
            return runs.exact(rules, start, iterations)
        return (runs.bounded if name in FOUR_SEATS else runs.learnt)(rules, sampling, iterations)

    done = {
        (name, ante): [
            solve(name, game.rules.replace(ante=ante), start, iterations)
            for start in [None, *starts][: game.runs]
        ]
        for name, game in (EXACT | FOUR_SEATS | LEARNT).items()
        for ante, iterations in zip(ANTES, game.iterations, strict=True)
    }
    groups = ((CZECH.ranking,), *rankings.GROUPS)
    return Results(
        done,
        {group: runs.common_wins(CZECH, group) for group in groups},
        {ante: runs.showdowns(done["baseline", ante][0], dealing) for ante in ANTES},
    )
