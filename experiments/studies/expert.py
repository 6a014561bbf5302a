"""How strong each expert is, as its file is stored.

`python experiments/studies/expert.py FILE [GAME...]` takes about an hour on one core. It keeps
its figures in the JSON file FILE, goes on from what that holds, and prints the manual's table.
"""

import json
import sys
from pathlib import Path

from bounds import MEMORY
from ferbl_agents import exploit
from ferbl_agents.evaluation.result import Bounds, describe_bounds
from ferbl_agents.expert import EXPERT, GAMES, file_of, name_of
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.storage import files
from ferbl_env.provenance import versions
from ferbl_experiments import tournament
from machine import Figures
from recipes import read_recipes

SEED = 1  # of the tournaments; the race used 0
DEALS = 60_000  # of each tournament
OLDER = name_of(2)
# The minutes for the games whose bounds take longer than the default.
MINUTES = {
    **{f"czech-{seats}": minutes for seats, minutes in zip(range(6, 9), (1, 2, 3), strict=True)},
    "hungarian-3": 3,
    "hungarian-4": 8,
}


def nash_conv_bounds(spec: str, game: str) -> Bounds:
    return exploit(spec, GAMES[game], minutes=MINUTES.get(game), memory=MEMORY).nash_conv_bounds


def pairs(game: str, rivals: list[str]) -> Figures:
    rules, alone, against = GAMES[game], {}, {}
    for name in rivals:
        episodes = DEALS // rules.deals
        result = tournament([EXPERT, name], rules, episodes=episodes, format="pairs", seed=SEED)
        alone[name] = vars(result.standing(name).against[EXPERT])
        against[name] = vars(result.standing(EXPERT).against[name])
    return {"at a table of experts": alone, "expert at a table of": against}


def measure(game: str) -> Figures:
    """Measure the expert, and the older one too if it plays by another file."""
    older = [OLDER] * (file_of(game) != file_of(game, 2) and file_of(game, 2).exists())
    figures = {"NashConv": nash_conv_bounds(EXPERT, game), **pairs(game, [*STYLES, *older])}
    if older and figures["NashConv"][1] is None:
        figures["older NashConv"] = nash_conv_bounds(OLDER, game)
    return figures


def row(game: str, figures: Figures) -> str:
    """Return a table row, with the opponents whose intervals come nearest to beating the expert."""
    alone, against = figures["at a table of experts"], figures["expert at a table of"]
    best = max(alone, key=lambda name: alone[name]["ci95"][1])
    worst = min(STYLES, key=lambda name: against[name]["ci95"][0])
    cells = [
        f"`{game}`",
        read_recipes()[file_of(game).stem].method,
        describe_bounds(figures["NashConv"]),
        describe_bounds(figures["older NashConv"]) if "older NashConv" in figures else "",
        f"{estimate(alone[best])} `{best}`",
        f"{estimate(against[worst])} `{worst}`",
    ]
    return f"| {' | '.join(cells)} |"


def estimate(figure: Figures) -> str:
    return f"{figure['mean']:+z.3f} ± {figure['ci95'][1] - figure['mean']:.3f}"


def main(record: Path, games: list[str]) -> None:
    results = json.loads(record.read_text())["games"] if record.exists() else {}
    for game in games:
        if game not in results:
            results[game] = measure(game)
            about = {"unit": "visos a deal", "seed": SEED, "versions": versions()}
            files.write_json(record, {"games": results, **about})
        print(row(game, results[game]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(GAMES))
