"""Optuna looks for the settings with which PPO ends nearest to an equilibrium.

python agents/examples/sweep.py
"""

import tempfile

import optuna

from ferbl_env import Rules
from ferbl_experiments import train

RULES = Rules.preset("heads-up", max_raise=1)
TRIALS, STEPS = 6, 300_000


def nash_conv(trial: optuna.Trial) -> float:
    settings = {
        "learning_rate": trial.suggest_float("learning_rate", 3e-4, 3e-2, log=True),
        "barrier": trial.suggest_float("barrier", 1e-3, 1e-1, log=True),
    }
    with tempfile.TemporaryDirectory() as folder:
        run = train("ppo", RULES, out=folder, steps=STEPS, settings=settings, seed=trial.number)
    return run.assessment["nash_conv"]


if __name__ == "__main__":
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(nash_conv, n_trials=TRIALS)
    print(f"The least NashConv is {study.best_value:.2f}, with {study.best_params}.")
