"""The demonstration: PPO learns `czech` from nothing, and then enters a tournament."""

from pathlib import Path

from ferbl_agents import BUILT_IN
from ferbl_agents.expert import EXPERT, has_expert
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.storage.files import make_folder, new_run_path
from ferbl_env.core import checked_seed
from ferbl_env.errors import whole_number
from ferbl_env.rules import Rules
from ferbl_experiments.tournaments.plan import MAX_EPISODES
from ferbl_experiments.tournaments.results import TournamentResult
from ferbl_experiments.tournaments.runner import tournament
from ferbl_experiments.training.runner import train


def run_demo(rules: Rules, steps: int, episodes: int, seed: int) -> tuple[TournamentResult, Path]:
    """Train against the heuristics, play all built-in agents, and return the result and folder."""
    whole_number("steps", steps, 1)
    whole_number("episodes", episodes, 1, MAX_EPISODES)
    checked_seed(seed)
    make_folder(folder := new_run_path("demo"))
    run = train(
        "ppo",
        rules,
        out=folder / "ppo",
        steps=steps,
        opponents=list(STYLES),
        seed=seed,
        progress=True,
    )
    agents = [str(run.folder), *[EXPERT] * has_expert(rules), *BUILT_IN]
    out = folder / "tournament"
    return tournament(agents, rules, episodes=episodes, seed=seed, out=out, progress=True), folder
