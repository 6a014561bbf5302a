"""What a release promises: the names that its manual and its reference show, and its flags.

`python tests/release_record.py CHECKOUT FOLDER` records the installed Ferbl, whose manual is in
the checkout. A release's record is never rewritten.
"""

import dataclasses
import hashlib
import importlib
import inspect
import json
import re
import sys
from pathlib import Path

import numpy as np
import typer

from ferbl_env import Tables
from ferbl_experiments.cli.commands import app

PACKAGES = ("ferbl_env", "ferbl_agents", "ferbl_experiments")
IN_THE_MANUAL = {
    "ferbl_agents.onnx": ["agent_of", "export"],
    "ferbl_agents.sb3": ["export"],
    "ferbl_agents.tree.decisions": ["Decision"],
    "ferbl_env.adapters.aec": ["FerblAECEnv"],
    "ferbl_env.adapters.openspiel": ["AgentPolicy", "PolicyAgent", "load_game"],
    "ferbl_env.adapters.sb3": ["FerblVecEnv"],
    "ferbl_env.adapters.single": ["FerblEnv"],
    "ferbl_env.adapters.vector": ["FerblVectorEnv"],
    "ferbl_env.jax": ["Env", "State", "make"],
    "ferbl_experiments.adaptation.scorecard": ["AdaptationScore", "Comparison"],
    "ferbl_experiments.histories.hands": ["Hand", "writing_hands"],
    "ferbl_experiments.histories.reading": ["read_hands"],
    "ferbl_experiments.histories.replay": ["replay_hand"],
    "ferbl_experiments.tournaments.scorecard": ["GameScore"],
}
# Users build these classes, though the manual shows no call of them.
BUILT = ("BotLimits", "FerblEnv", "FerblVectorEnv")
# The reference shows all members of other classes. Of these, the manual says which count.
PARTLY_SHOWN = ("Learner",)


def parameters(function):
    """Each parameter's name, kind and default."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def describe(item):
    """The parameters of a function, or of each public member of a class. Data have none."""
    if not inspect.isclass(item):
        return {"": parameters(item) if callable(item) else None}
    members = {}
    for base in reversed(item.__mro__):
        if base.__module__.startswith("ferbl_"):
            members |= dict.fromkeys([*vars(base), *inspect.get_annotations(base)])
    members = {name: getattr(item, name, None) for name in members if not name.startswith("_")}
    described = {
        name: parameters(member) if callable(member) else None for name, member in members.items()
    }
    if not (issubclass(item, Exception) or getattr(item, "_is_protocol", False)):
        described[""] = parameters(item.__init__ if dataclasses.is_dataclass(item) else item)
    return described


def names():
    exported = {package: importlib.import_module(package).__all__ for package in PACKAGES}
    return {module: list(items) for module, items in (exported | IN_THE_MANUAL).items()}


def interface_of(module, name):
    return describe(getattr(importlib.import_module(module), name))


def code_in_manual(checkout):
    """All code that users are shown: in the pages' blocks and backticks, and the examples."""
    pages = [checkout / "README.md", *(checkout / "docs").glob("*.md")]
    shown = [
        code
        for page in pages
        if page.name != "architecture.md"
        for code in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)
    ]
    examples = [file.read_text() for file in (checkout / "agents" / "examples").rglob("*.py")]
    return "\n".join(shown + examples)


def promised(module, name, code):
    """Describe a name, without the members and the constructor that users are not shown."""
    item = getattr(importlib.import_module(module), name)
    is_built = not inspect.isclass(item) or name in BUILT or f"{name}(" in code

    def is_shown(member):
        return name not in PARTLY_SHOWN or re.search(rf"[.`]{member}\b|def {member}\(", code)

    return {
        member: described
        for member, described in describe(item).items()
        if (is_shown(member) if member else is_built)
    }


def flags():
    """For each command, its flags and arguments: the default, and if it takes or needs a value."""
    group = typer.main.get_command(app)
    return {
        name: {
            flag: [repr(each.default), getattr(each, "is_flag", False), each.required]
            for each in command.params
            if not each.hidden
            for flag in each.opts
        }
        for name, command in {"": group, **group.commands}.items()
        if not command.hidden
    }


def digest_of_play(rules):
    """Return a digest of all the arrays that some random play gives from seed 0."""
    tables, rng, digest = Tables(rules, 100, 0), np.random.default_rng(0), hashlib.sha256()
    step = tables.reset()
    for turn in range(60):
        for array in (*step, tables.observe(turn % rules.players)):
            digest.update(array.tobytes())
        weights = step.mask * np.r_[0.2, 2, np.ones(rules.num_actions - 2)]
        step = tables.step((weights * rng.random(weights.shape)).argmax(axis=1))
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    checkout, folder = map(Path, sys.argv[1:])
    code = code_in_manual(checkout)
    record = {
        "names": {
            f"{module}:{name}": promised(module, name, code)
            for module, items in names().items()
            for name in items
        },
        "flags": flags(),
    }
    for part, content in record.items():
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in content.items()]
        (folder / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
