"""The cache of compiled code never serves old code, and needs no writable install."""

import os
import subprocess
import sys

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


def test_an_edit_in_another_file_reaches_a_cached_caller(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    write_package(tmp_path, 10, 1)
    assert result_and_hits(tmp_path, **cache) == (11, 0)
    assert result_and_hits(tmp_path, **cache) == (11, 1)
    write_package(tmp_path, 10, 2)
    assert result_and_hits(tmp_path, **cache) == (12, 0)
    write_package(tmp_path, 20, 2)
    assert result_and_hits(tmp_path, **cache) == (22, 0)


def test_a_read_only_install_is_cached_in_the_home_and_still_runs_without_one(tmp_path):
    package, blocked = write_package(tmp_path, 10, 1), tmp_path / "a-file"
    blocked.touch()
    (package / "__pycache__").touch()  # stops even root from writing there
    homeless = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert [result_and_hits(tmp_path, **homeless) for _ in range(2)] == [(11, 0), (11, 0)]
    at_home = homeless | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    assert [result_and_hits(tmp_path, **at_home) for _ in range(2)] == [(11, 0), (11, 1)]
