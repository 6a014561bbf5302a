"""A run's folder: its plan, its checkpoint and its agent. TensorBoard logs lie beside them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ferbl_agents.runs.logs import remove_logs
from ferbl_agents.runs.stopping import DivergenceError
from ferbl_agents.storage import container, files
from ferbl_agents.storage.agents import AGENT_FILE, save
from ferbl_env.errors import InputError
from ferbl_env.provenance import versions
from ferbl_experiments.training.plan import Plan

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

FORMAT, FORMAT_VERSION = "run", 1
PLAN_FILE = "run.json"
CHECKPOINT_FILE = "checkpoint.safetensors"


def read_plan(folder: Path) -> Plan:
    path = folder / PLAN_FILE
    if not path.is_file():
        raise InputError(f"there is no run in {folder} to resume")
    with container.damage_reported(path):
        plain = json.loads(files.read_text(path))
        if (plain["format"], plain["version"]) != (FORMAT, FORMAT_VERSION):
            raise ValueError(f"it is not a {FORMAT} of version {FORMAT_VERSION}")
        return Plan.from_dict(plain)


def check_unused(folder: Path, overwrite: bool) -> None:
    if not overwrite and not files.is_unused(folder):
        advice = "--resume or --overwrite" if (folder / PLAN_FILE).exists() else "--overwrite"
        raise InputError(f"{folder} is not empty; choose another folder, or pass {advice}")


def start(folder: Path, plan: Plan, overwrite: bool) -> None:
    check_unused(folder, overwrite)
    for old in (CHECKPOINT_FILE, AGENT_FILE):
        (folder / old).unlink(missing_ok=True)
    remove_logs(folder)
    about = {"format": FORMAT, "version": FORMAT_VERSION, "versions": versions("torch")}
    files.write_json(folder / PLAN_FILE, {**about, **plan.as_dict()})


def write_checkpoint(folder: Path, plan: Plan, learner: "Learner[Any]", seconds: float) -> None:
    state = learner.state()
    if not all(np.isfinite(array).all() for array in learner.agent().arrays().values()):
        raise DivergenceError("the agent's weights are not finite")
    details = {"seconds": seconds, "plan": plan.as_dict()}
    stored = container.Stored(plan.learner, plan.rules, state, details)
    container.write(folder / CHECKPOINT_FILE, container.TRAINING_CHECKPOINT, stored)
    made = {**plan.as_dict(), "steps": learner.steps, "versions": versions("torch")}
    save(learner.agent(), folder / AGENT_FILE, made, overwrite=True)


def read_checkpoint(folder: Path, plan: Plan, learner: "Learner[Any]") -> float:
    """Bring `learner` to the last checkpoint, if there is one. Gives the seconds trained."""
    path = folder / CHECKPOINT_FILE
    if not path.exists():
        if (folder / AGENT_FILE).exists():
            raise InputError(f"{path} is missing, so the run cannot go on")
        return 0.0
    stored = container.read(path, container.TRAINING_CHECKPOINT)
    with container.damage_reported(path):
        if Plan.from_dict(stored.details["plan"]) != plan:
            raise ValueError(f"it belongs to another run than {PLAN_FILE} describes")
        learner.restore(stored.arrays)
        return float(stored.details["seconds"])
