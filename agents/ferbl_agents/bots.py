"""Users' bots: classes in Python files, which run in the process that loads them."""

import hashlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from ferbl_env.errors import InputError, describe_error, unknown
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import View


@runtime_checkable
class Bot(Protocol):
    """The simpler kind of player: it picks one action at a time."""

    def act(self, view: View) -> int: ...


Player: TypeAlias = Agent | Bot


def load_bot(path: Path, class_name: str, rules: Rules) -> Player:
    """An instance of a user's class. It is given `rules` if it has a parameter of that name."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    classes: dict[str, Any] = {
        name: item for name, item in _run(path).items() if inspect.isclass(item)
    }
    players = [name for name, item in classes.items() if _can_play(item)]
    if class_name not in classes and players:
        raise unknown(f"class in {path}:", class_name, players)
    if class_name not in players:
        raise InputError(f"{path} has no class {class_name} with an act or a probabilities method")
    build: Callable[..., Player] = classes[class_name]
    try:
        return build(rules=rules) if "rules" in inspect.signature(build).parameters else build()
    except (Exception, SystemExit) as error:
        raise InputError(f"{class_name}() in {path} raised {describe_error(error)}") from error


def _can_play(item: type) -> bool:
    has_method = hasattr(item, "act") or hasattr(item, "probabilities")
    return has_method and item not in (Agent, Bot)


def _run(path: Path) -> dict[str, object]:
    name = f"ferbl_bot_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"running {path} raised {describe_error(error)}") from error
    return vars(module)
