"""The cache of compiled code never serves old code, and needs no writable install."""

import gc
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import caching

import ferbl_env.jit
from ferbl_env.jit import inline, kernel

CALLER = """
from ferbl_env.jit import kernel
from ferbl_probe.helper import helper

@kernel
def caller():
    return helper()
"""
HELPER = """
from ferbl_env.jit import inline
from ferbl_probe import constants

ANSWER = constants.ANSWER

@inline
def helper():
    return ANSWER + {}
"""
REPORT = "from ferbl_probe.caller import caller; print(caller(), len(caller.stats.cache_hits))"


def write_package(root, constant, addend):
    package = root / "ferbl_probe"
    package.mkdir(exist_ok=True)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    (package / "helper.py").write_text(HELPER.format(addend))
    (package / "constants.py").write_text(f"ANSWER = {constant}")
    return package


def result_and_hits(root, **environment):
    command = [sys.executable, "-B", "-c", REPORT]
    output = subprocess.check_output(command, cwd=root, env={**os.environ, **environment})
    return tuple(map(int, output.split()))


def test_an_edit_in_another_file_reaches_a_cached_caller(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(ferbl_env, "jit", ferbl_env.jit)  # these two are put back at the end
    monkeypatch.setitem(sys.modules, "ferbl_env.jit", ferbl_env.jit)
    monkeypatch.syspath_prepend(tmp_path)

    def result_and_hits_afresh():
        """Import the package and the decorators again, as a new process would."""
        for name in [n for n in sys.modules if n.startswith(("ferbl_probe", "ferbl_env.jit"))]:
            del sys.modules[name]
        caller = importlib.import_module("ferbl_probe.caller").caller
        return caller(), len(caller.stats.cache_hits)

    write_package(tmp_path, 10, 1)
    assert result_and_hits_afresh() == (11, 0)
    assert result_and_hits_afresh() == (11, 1)
    write_package(tmp_path, 10, 2)
    assert result_and_hits_afresh() == (12, 0)
    write_package(tmp_path, 20, 2)
    assert result_and_hits_afresh() == (22, 0)


def test_a_read_only_install_is_cached_in_the_home_and_still_runs_without_one(tmp_path):
    package, blocked = write_package(tmp_path, 10, 1), tmp_path / "a-file"
    blocked.touch()
    (package / "__pycache__").touch()  # stops even root from writing there
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert [result_and_hits(tmp_path, **homeless) for _ in range(2)] == [(11, 0), (11, 0)]
    at_home = homeless | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    assert [result_and_hits(tmp_path, **at_home) for _ in range(2)] == [(11, 0), (11, 1)]


def test_a_cached_kernel_runs_without_loading_the_compiler():
    code = "import sys, ferbl_env; ferbl_env.Game(); print('numba.np.arraymath' in sys.modules)"
    ferbl_env.Game()  # which fills the cache
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


def as_a_kernel(function):
    function.__module__ = "ferbl_env"  # a kernel belongs to a package
    return kernel(function)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:-9], lambda whole: bytes(len(whole))]
)
def test_a_damaged_cache_is_compiled_again(suffix, damage, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def result_and_hits_here():
        def seven():
            return 7

        compiled = as_a_kernel(seven)
        return compiled(), len(compiled.stats.cache_hits)

    assert result_and_hits_here() == (7, 0)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [result_and_hits_here() for _ in range(2)] == [(7, 0), (7, 1)]


@pytest.mark.parametrize("is_sticky", [False, True])
def test_an_index_that_another_user_left_unreadable_is_compiled_again(
    is_sticky, tmp_path, monkeypatch
):
    """Root may read anything, so the refusals are made here. A sticky folder forbids deleting."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def result():
        def seven():
            return 7

        return as_a_kernel(seven)()

    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    assert result() == 7
    monkeypatch.setattr(caching.IndexDataCacheFile, "_load_index", refuse)
    if is_sticky:
        monkeypatch.setattr(Path, "unlink", refuse)
    assert result() == 7


def test_numba_without_its_compiler_is_refused_in_one_line(tmp_path):
    command = [sys.executable, "-m", "ferbl_experiments", "tournament", "call", "pass"]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line.endswith("unset NUMBA_DISABLE_JIT")) == (2, True)


def test_no_numba_is_allowed_that_is_newer_than_the_pinned_one():
    root = Path(__file__).parents[2]
    pinned = re.search(r"^numba==0\.(\d+)", (root / "requirements.txt").read_text(), re.M)
    allowed = re.search('"numba.*', (root / "pyproject.toml").read_text())[0]
    assert f',<0.{int(pinned[1]) + 1}"' in allowed


def test_a_user_without_a_home_or_a_name_can_import_and_run(tmp_path):
    code = """
import os, pwd
def nobody(_): raise KeyError
pwd.getpwuid = nobody
del os.environ["HOME"]
from ferbl_experiments.cli.main import main
assert main(["tournament", "call", "pass", "--episodes", "10"]) == 0
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_a_helper_is_compiled_once_and_only_its_kernel_becomes_machine_code(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert as_a_kernel(add_doubles)(np.int8([100]), np.int64([4])) == 200 + 8 + 6
    (helper,) = doubled.overloads.values()
    assert "available_externally" in helper.library.get_llvm_str()
    assert gc.isenabled()


@inline
def doubled(number):
    return 2 * number


def add_doubles(narrow, wide):
    return doubled(narrow[0]) + doubled(wide[0]) + doubled(3)


def test_a_command_says_once_that_it_compiles_and_a_later_run_does_not(tmp_path):
    code = """
from ferbl_env.engine.sampling import normalise, pick_weighted
from ferbl_experiments.cli.commands import app, run
import numpy as np

@app.command()
def probe():
    normalise(np.ones((1, 1)), np.ones((1, 1), bool))
    pick_weighted(np.ones((1, 1)), np.zeros(1), np.zeros(1, int))

run(["probe"])
"""
    cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    runs = [
        subprocess.run([sys.executable, "-c", code], env=cache, capture_output=True, text=True)
        for _ in range(2)
    ]
    assert [run.stderr for run in runs] == ["ferbl: compiling, which only a first run needs\n", ""]
