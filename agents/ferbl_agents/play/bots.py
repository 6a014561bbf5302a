"""Users' bots: loading a class from a Python file. `hosting` runs it in another process."""

import hashlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

from ferbl_env.errors import InputError, describe_error, unknown
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import View


@runtime_checkable
class Bot(Protocol):
    """The simpler kind of player: it picks one action at a time.

    It may also have the hooks `start_match(self, rules, seat)` and `end_deal(self, result)`. Then
    each match and seat has its own copy of it.
    """

    def act(self, view: View) -> int: ...


Player: TypeAlias = Agent | Bot

_bot_folders: list[str] = []  # those added to the import path, the latest first


def load_bot(path: Path, class_name: str, rules: Rules) -> Player:
    """An instance of a user's class. It is given `rules` if it has a parameter of that name."""
    return bot_builder(path, class_name, rules)()


def bot_builder(path: Path, class_name: str, rules: Rules) -> Callable[[], Player]:
    """Run a user's file. Gives a function that makes instances as `load_bot` does."""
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
    kind: Callable[..., Player] = classes[class_name]
    arguments = {"rules": rules} if _takes_rules(kind) else {}

    def build() -> Player:
        try:
            return kind(**arguments)
        except (Exception, SystemExit) as error:
            raise InputError(f"{class_name}() in {path} {_raised(error, path)}") from error

    return build


def own_import_path() -> list[str]:
    """`sys.path` without the folders of the bots that were loaded here."""
    return [str(entry) for entry in sys.path if entry not in _bot_folders]


def _takes_rules(kind: Callable[..., Player]) -> bool:
    try:
        return "rules" in inspect.signature(kind).parameters
    except ValueError:  # a subclass of a built-in type may have no signature
        return False


def _can_play(item: type) -> bool:
    has_method = hasattr(item, "act") or hasattr(item, "probabilities")
    return has_method and item not in (Agent, Bot)


def _run(path: Path) -> dict[str, object]:
    name = f"ferbl_bot_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _import_from(path.absolute().parent)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"running {path} {_raised(error, path)}") from error
    return vars(module)


def _raised(error: BaseException, path: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f"raised {describe_error(error)}" + (f" (line {lines[-1]})" if lines else "")


def _import_from(folder: Path) -> None:
    """Let a bot import what lies beside it. It comes last, so that it hides no installed module."""
    others = [other for other in _bot_folders if other != str(folder)]
    # Two bots may each have a helper of the same name.
    for name, module in list(sys.modules.items()) if others else ():
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        theirs = str(file).startswith(tuple(f"{other}{os.sep}{top}" for other in others))
        if theirs and ((folder / f"{top}.py").is_file() or (folder / top).is_dir()):
            del sys.modules[name]
    own = own_import_path()
    _bot_folders[:] = others if str(folder) in own else [str(folder), *others]
    sys.path[:] = own + _bot_folders
    importlib.invalidate_caches()
