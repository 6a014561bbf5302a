"""A mixture of two agents, a warm start from it, and a ranking of them all as a table for a paper.

python agents/examples/population.py
"""

import tempfile

from ferbl_agents import Mixture, values
from ferbl_env import Rules
from ferbl_experiments import rank, train

RULES = Rules.preset("heads-up", max_raise=1, max_raises=2)

if __name__ == "__main__":
    moody = Mixture(["raise", "pass"], [0.5, 0.5], RULES)
    print(f"In the first seat the mixture wins {values([moody, 'equity'])[0]:.3f} from equity.\n")
    with tempfile.TemporaryDirectory() as folder:
        run = train(
            "ppo",
            RULES,
            out=folder,
            steps=100_000,
            init="tight",
            opponents={moody: 3, "equity": 1},
            settings={"init_deals": 50_000},
        )
    ranking = rank({"moody": moody, "ppo": run.agent, "tight": "tight", "equity": "equity"}, RULES)
    print(ranking.to_markdown())
