import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ferbl_env.core import STATE
from shortcuts import PRELUDE

ROOT = Path(__file__).parents[1]
LAYERS = ["ferbl_env", "agents/ferbl_agents", "experiments/ferbl_experiments"]


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.mark.parametrize("depth", range(len(LAYERS) - 1))
def test_imports_run_one_way(depth):
    above = {Path(layer).name for layer in LAYERS[depth + 1 :]}
    sources = list((ROOT / LAYERS[depth]).rglob("*.py"))
    assert sources
    assert [path for path in sources if above & set(imported_packages(path))] == []


def import_graph(packages):
    """Return the modules that each module imports, also inside functions and for types only."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for package in packages
        for path in package.rglob("*.py")
    }
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module].update(name if name in paths else node.module for name in names)
    return graph


def test_no_modules_import_each_other_in_a_cycle():
    graph = import_graph([ROOT / layer for layer in LAYERS])
    assert "ferbl_experiments.cli.commands" in graph["ferbl_experiments.cli.main"]
    graphlib.TopologicalSorter(graph).prepare()


# Each package's parts, from the lowest up. Parts in one text do not import each other.
PARTS = {
    "agents/ferbl_agents": [
        "hash_table memory progress storage tree",
        "policies runs",
        "bots",
        "play",
        "ranges",
        "expert",
        "adaptation",
        "entrants",
        "evaluation",
        "solvers",
        "learners onnx sb3",
    ],
    "experiments/ferbl_experiments": [
        "config_files pictures rulebook text workers",
        "console pages paper",
        "histories",
        "ranking tournaments training",
        "adaptation app demo",
        "cli",
        "__main__",
    ],
}


@pytest.mark.parametrize("package", PARTS)
def test_no_import_runs_back_up_the_layers(package):
    heights = {part: at for at, parts in enumerate(PARTS[package]) for part in parts.split()}
    prefix = f"{Path(package).name}."

    def part_of(module):
        return module.removeprefix(prefix).partition(".")[0]

    graph = import_graph([ROOT / package])
    assert {part_of(module) for module in graph if module.startswith(prefix)} == set(heights)
    upward = [
        (module, other)
        for module, others in graph.items()
        for other in others
        if module.startswith(prefix) and other.startswith(prefix)
        if part_of(module) != part_of(other) and heights[part_of(other)] >= heights[part_of(module)]
    ]
    assert upward == []


def test_a_cycle_through_an_import_in_a_function_is_found(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "one.py").write_text("from package.two import late")
    (package / "two.py").write_text("def late():\n    from package import one")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph([package])).prepare()


def modules_after(code):
    script = f"{PRELUDE}{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_only_training_imports_torch(tmp_path):
    code = f"""
import ferbl_agents, ferbl_env, ferbl_experiments
rules = ferbl_env.Rules.preset("heads-up", ranks=2, max_raise=1)
ferbl_agents.solve(rules, iterations=1, out={str(tmp_path / "solved")!r})
ferbl_experiments.tournament([{str(tmp_path / "solved")!r}, "equity"], episodes=10)
"""
    assert "torch" not in modules_after(code)


def test_learning_does_not_import_torchs_compiler():
    code = """
from ferbl_agents.learners.dqn import DQN
from ferbl_agents.learners.networks import Optimiser
import torch
Optimiser(layer := torch.nn.Linear(1, 1)).step({"test": layer.bias.sum()}, 0.1)
"""
    assert "torch._dynamo" not in modules_after(code)


def test_help_imports_nothing_heavy():
    code = "from ferbl_experiments.cli.main import main; main(['train', '--help'])"
    assert not modules_after(code) & {"numpy", "numba", "torch"}


def test_the_entry_point_imports_no_library_before_it_handles_signals():
    added = modules_after("import ferbl_experiments.cli.main") - modules_after("")
    packages = {name.split(".")[0] for name in added}
    assert packages - sys.stdlib_module_names == {"ferbl_experiments"}


def test_every_module_imports_without_what_only_unix_has():
    code = """
import importlib, os, pkgutil, re, select, signal, socket, sys
import filelock, gymnasium, matplotlib.pyplot, numba, pettingzoo, psutil, rich.console, typer
import concurrent.futures.process, scipy.stats, torch.utils.tensorboard
for name in "fcntl grp pty pwd readline resource termios tty".split():
    sys.modules[name] = None
for module, names in {
    os: "fork getpgid getuid killpg sched_getaffinity sched_setaffinity setsid wait4 WNOHANG",
    select: "epoll poll",
    signal: "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGUSR1 alarm pthread_sigmask setitimer",
    socket: "AF_UNIX recv_fds send_fds",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
for package in ("ferbl_env", "ferbl_agents", "ferbl_experiments"):
    root = importlib.import_module(package).__path__[0]
    for folder, _, files in os.walk(root):
        prefix = package + folder.removeprefix(root).replace(os.sep, ".") + "."
        for found in pkgutil.iter_modules([folder], prefix):
            if not re.search("sb3|openspiel|__main__|fork_server", found.name):
                importlib.import_module(found.name)
"""
    imported = modules_after(code)
    assert "ferbl_agents.bots.isolation.seat" in imported
    assert (
        "ferbl_agents.bots.isolation.fork_server" not in imported
    )  # a program, started only where fork is


def sources_outside_the_engine():
    return [path for top in ("agents", "experiments") for path in (ROOT / top).rglob("*.py")]


def test_the_engine_is_reached_through_one_module():
    inner = re.compile(
        r"ferbl_env\.(engine|batch|narration|redaction)\b|from ferbl_env import .*\bengine\b"
    )
    by_name = re.compile(r"(states?|config)\w*(\[\w+\])?\[\"(" + "|".join(STATE.names) + ')"')
    texts = {path: path.read_text(encoding="utf-8") for path in sources_outside_the_engine()}
    assert len(texts) > 100
    assert [path for path, text in texts.items() if inner.search(text)] == []
    assert [path for path, text in texts.items() if by_name.search(text)] == []
