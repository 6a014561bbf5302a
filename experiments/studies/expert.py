"""How strong each expert is, as its file is stored.

`python experiments/studies/expert.py FILE [GAME...]` takes about 90 minutes of one core. It keeps
its figures in the JSON file FILE, goes on from what that holds, and prints the manual's table.
"""

import json
import sys
from pathlib import Path

from ferbl_agents import BUILT_IN, exploit
from ferbl_agents.evaluation.exploitability import default_samples
from ferbl_agents.expert import EXPERT, GAMES, file_of, load_expert
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.specs import Entrant
from ferbl_agents.storage import files
from ferbl_env import Rules
from ferbl_env.arrays import Bools, Floats
from ferbl_env.provenance import versions
from ferbl_experiments import tournament
from machine import Figures
from recipes import read_recipes

SEED = 1  # the race used 0
# A fifth of what the response to an expert gets, which can only lower the bar that these set.
HEURISTIC_DEALS = 240_000
PAIR_DEALS = 300_000


class Likeliest:
    """Always plays the expert's likeliest action, and so gains from any noise in its play."""

    def __init__(self, rules: Rules) -> None:
        self._expert = load_expert(rules)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        chances = self._expert.probabilities(observations, masks)
        return surely(chances.argmax(axis=1), masks.shape[1])


def gain_of_likeliest(rules: Rules) -> Figures:
    """Return a second lower bound on NashConv: what `Likeliest` wins, summed over the seats."""
    agents: dict[str, Entrant] = {"likeliest": Likeliest(rules), EXPERT: EXPERT}
    episodes = PAIR_DEALS // rules.deals
    result = tournament(agents, rules, episodes=episodes, format="pairs", seed=SEED)
    won = result.standing("likeliest").against[EXPERT]
    return {"mean": won.mean * rules.players, "ci95": [end * rules.players for end in won.ci95]}


def measure(rules: Rules) -> Figures:
    # A number of samples asks for the sampled response, except where one deal is exact.
    found = exploit(EXPERT, rules, samples=default_samples(rules), seed=SEED)
    samples = HEURISTIC_DEALS // rules.players
    heuristics = {name: exploit(name, rules, samples=samples, seed=SEED) for name in STYLES}
    alone, against = {}, {}
    for name in BUILT_IN:
        episodes = PAIR_DEALS // rules.deals
        result = tournament([EXPERT, name], rules, episodes=episodes, format="pairs", seed=SEED)
        alone[name] = vars(result.standing(name).against[EXPERT])
        against[name] = vars(result.standing(EXPERT).against[name])
    return {
        "exact": found.exact,
        "nash_conv": found.nash_conv,
        "nash_conv_ci95": found.nash_conv_ci95,
        "likeliest": gain_of_likeliest(rules),
        "heuristics' nash_conv": {name: each.nash_conv for name, each in heuristics.items()},
        "at a table of experts": alone,
        "expert at a table of": against,
    }


def row(game: str, figures: Figures) -> str:
    """Return a table row, with the opponents whose intervals come nearest to beating the expert."""
    least, bar = min(figures["heuristics' nash_conv"].items(), key=lambda item: item[1])
    alone, against = figures["at a table of experts"], figures["expert at a table of"]
    best = max(alone, key=lambda name: alone[name]["ci95"][1])
    worst = min(STYLES, key=lambda name: against[name]["ci95"][0])
    gain, likeliest = figures["nash_conv"], figures["likeliest"]
    response = {"mean": gain, "ci95": figures["nash_conv_ci95"]}
    cells = [
        f"`{game}`",
        read_recipes()[game].method,
        f"{file_of(game).stat().st_size / 1e3:,.0f}",
        f"{gain:.5f}, exact" if figures["exact"] else estimate(response, ""),
        "" if figures["exact"] else estimate(likeliest, ""),
        f"{bar:.3f} `{least}`",
        f"{max(gain, 0 if figures['exact'] else likeliest['mean']) / bar:.0%}",
        f"{estimate(alone[best])} `{best}`",
        f"{estimate(against[worst])} `{worst}`",
    ]
    return f"| {' | '.join(cells)} |"


def estimate(figure: Figures, sign: str = "+") -> str:
    if not any(figure["ci95"]):
        return "none"
    return f"{figure['mean']:{sign}z.3f} ± {figure['ci95'][1] - figure['mean']:.3f}"


def main(record: Path, games: list[str]) -> None:
    results = json.loads(record.read_text())["games"] if record.exists() else {}
    for game in games:
        if game not in results:
            results[game] = measure(GAMES[game])
            about = {"unit": "visos a deal", "seed": SEED, "versions": versions()}
            files.write_json(record, {"games": results, **about})
        print(row(game, results[game]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(GAMES))
