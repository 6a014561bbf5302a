"""Train a PPO agent through the Python API. Copy this file and change it.

Run it with `python experiments/train.py [FOLDER] [STEPS]`.
"""

import sys

from ferbl_env import Rules
from ferbl_experiments import train

folder = sys.argv[1] if len(sys.argv) > 1 else "runs/ppo"
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 3_000_000

run = train(
    "ppo",
    Rules.preset("czech", players=4),
    out=folder,
    steps=steps,
    opponents=["tight", "loose", "bluffer", "equity"],  # leave this out for self-play
    settings={"entropy": 0.05},
    seed=0,
    progress=True,
)
print(f"{run.steps:,} decisions in {run.seconds:.0f} s; the agent is in {run.folder}")
for name, visos in run.assessment.items():
    print(f"{name:24}{visos:+.3f} visos a deal")
