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
from shortcuts import collect_less_garbage, use_few_samples

COMMAND = [sys.executable, __file__]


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
    collect_less_garbage()
    use_few_samples()
    hide_compiling()
    sys.exit(main())


if __name__ == "__main__":
    run_as_program()
