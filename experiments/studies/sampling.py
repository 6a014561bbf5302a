"""How near the methods that give only a lower bound come to the truth, where that can be known.

Run it with `python experiments/studies/sampling.py`. No figure here is a time.
"""

import json

from ferbl_agents import exploit, solve
from ferbl_agents.entrants import EntrantLike
from ferbl_agents.expert import GAMES
from ferbl_agents.policies.heuristics import STYLES
from ferbl_env import Rules
from ferbl_env.provenance import versions

SEED = 0
ITERATIONS = 64
SEARCHED = [
    ("expert-v1", "czech-4"),
    ("expert-v1", "hungarian-2"),
    ("expert-v2", "hungarian-3"),
    ("expert-v2", "hungarian-4"),
    ("expert-v3", "hungarian-4"),
    ("expert-v3", "austrian-2"),
]


def searched(spec: str, game: str) -> float:
    """Return the search's lower bound. The truth comes from `expert.py` or `bounds.py`."""
    return exploit(spec, GAMES[game], method="search", seed=SEED).nash_conv


def main() -> None:
    report: dict[str, object] = {"unit": "visos a deal", "seed": SEED, "versions": versions()}
    for rules in (Rules.preset("heads-up"), Rules.preset("czech", players=3)):
        buckets = solve(rules, method="sampled", iterations=ITERATIONS, seed=SEED)
        agents: dict[str, EntrantLike] = {"Monte Carlo CFR": buckets.agent}
        pairs = {
            name: [
                exploit(agent, rules, method=method, seed=SEED).nash_conv
                for method in ("exact", "sampled")
            ]
            for name, agent in (agents | {name: name for name in STYLES}).items()
        }
        report[str(rules)] = {
            name: {
                "exact": round(exact, 4),
                "sampled": round(found, 4),
                "share": round(found / exact, 3),
            }
            for name, (exact, found) in pairs.items()
        }
    report["search"] = {f"{spec} in {game}": searched(spec, game) for spec, game in SEARCHED}
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
