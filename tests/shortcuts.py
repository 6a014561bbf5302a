"""What the tests' processes do to save time. Importing this imports nothing of Ferbl."""

import atexit
import gc
from pathlib import Path

# A program for `python -c` that begins with this can import the tests' modules.
PRELUDE = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import shortcuts
shortcuts.collect_less_garbage()
"""


def collect_less_garbage():
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Python's last collections would take a second


def use_few_samples():
    """Shrink the default work of measurements and assessments, whose precision few tests need.

    These are the only defaults that the tests change, here and in this process's workers.
    test_defaults.py runs without that.
    """
    from ferbl_agents.evaluation import costs
    from ferbl_experiments.training import assessment
    from ferbl_experiments.workers import local

    costs.DEFAULT_SECONDS = 2.0
    assessment.DEALS, assessment.DEALS_WITH_BOTS = 200, 100
    local._PROGRAM = f"{PRELUDE}shortcuts.use_few_samples()\n{local._PROGRAM}"
