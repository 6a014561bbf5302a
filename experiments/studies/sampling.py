"""How near the sampled methods come to the exact ones, in games where both apply.

Run it with `python experiments/studies/sampling.py`. No figure here is a time.
"""

import json

from ferbl_agents import exploit, solve
from ferbl_agents.policies.heuristics import STYLES
from ferbl_env import Rules
from ferbl_env.provenance import versions

SEED = 0
ITERATIONS = 64


def main() -> None:
    report: dict[str, object] = {"unit": "visos a deal", "seed": SEED, "versions": versions()}
    for rules in (Rules.preset("heads-up"), Rules.preset("czech", players=3)):
        buckets = solve(rules, method="sampled", iterations=ITERATIONS, seed=SEED)
        pairs = {"Monte Carlo CFR": (exploit(buckets.agent).nash_conv, buckets.nash_conv)}
        for name in STYLES:
            sampled = exploit(name, rules, method="sampled", seed=SEED)
            pairs[name] = exploit(name, rules).nash_conv, sampled.nash_conv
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
