"""Running a command in a network namespace that has only loopback."""

import shutil
import subprocess

import pytest


def apart():
    """Return the words to put before the command, or skip the test."""
    words = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("unshare or ip is not installed")
    if subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no network namespace")
    return words
