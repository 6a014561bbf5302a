"""Running the `ferbl` command from tests."""

import contextlib
import io
import json
import logging
import shlex
import subprocess
import sys
from typing import NamedTuple

from ferbl_experiments.cli.main import main
from ferbl_experiments.workers import local

COMMAND = [sys.executable, __file__]
# These run in workers too.
FEW_SAMPLES = """
from ferbl_agents.evaluation import costs
from ferbl_experiments.training import assessment
costs.DEFAULT_SECONDS = 2.0
assessment.DEALS, assessment.DEALS_WITH_BOTS = 200, 100
"""
QUICK_EXIT = """
import atexit, gc
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # Python's last collections would take a second
"""


def use_few_samples():
    """Shrink the default work of measurements and assessments, whose precision few tests need.

    These are the only defaults that the tests change. test_defaults.py runs without that.
    """
    exec(FEW_SAMPLES, {})
    local._PROGRAM = f"{QUICK_EXIT}{FEW_SAMPLES}{local._PROGRAM}"


def hide_compiling():
    """Keep a command's messages the same, whichever test is the first to compile its code."""
    logging.getLogger("ferbl").disabled = True


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def ferbl(line):
    """Run in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(shlex.split(line))
    return Outcome(status, out.getvalue(), err.getvalue())


def ferbl_apart(line, **options):
    """Run in a new process."""
    done = subprocess.run([*COMMAND, *shlex.split(line)], capture_output=True, text=True, **options)
    return Outcome(done.returncode, done.stdout, done.stderr)


def run_as_program():
    """Be the `ferbl` command, with the tests' settings."""
    exec(QUICK_EXIT, {})
    use_few_samples()
    hide_compiling()
    sys.exit(main())


if __name__ == "__main__":
    run_as_program()
