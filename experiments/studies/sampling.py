"""How near the sampled methods come to the exact ones, in games where both apply.

Run it with `python experiments/studies/sampling.py`. No figure here is a time.
"""

import json

from ferbl_agents import exploit, solve
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.specs import Entrant
from ferbl_env import Rules
from ferbl_env.provenance import versions

SEED = 0
ITERATIONS = 64


def main() -> None:
    report: dict[str, object] = {"unit": "visos a deal", "seed": SEED, "versions": versions()}
    for rules in (Rules.preset("heads-up"), Rules.preset("czech", players=3)):
        buckets = solve(rules, method="sampled", iterations=ITERATIONS, seed=SEED)
        agents: dict[str, Entrant] = {"Monte Carlo CFR": buckets.agent}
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
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
