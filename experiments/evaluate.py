"""Rank agents in a tournament through the Python API. Copy this file and change it.

Run it with `python experiments/evaluate.py [SPEC...]`, for instance on the folder of a run.
"""

import sys

from ferbl_agents import BUILT_IN
from ferbl_experiments import tournament

# The rules are those of the first stored agent, or else czech.
result = tournament([*sys.argv[1:], *BUILT_IN], episodes=500_000, seed=0, progress=True)

print(f"{result.rules}: {result.episodes:,} episodes, in visos a deal with 95% intervals")
for agent in result.agents:
    print(f"{agent.name:12}{agent.mean:+.4f}  ({agent.ci95[0]:+.4f} to {agent.ci95[1]:+.4f})")
