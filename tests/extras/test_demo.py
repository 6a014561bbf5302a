"""The demo at its full size, which takes too long for the core tests."""

import re
import subprocess
import sys


def test_ppo_wins_the_field_the_expert_is_the_hardest_to_beat_and_adaptive_wins_matches(tmp_path):
    command = [sys.executable, "-m", "ferbl_experiments", "demo"]  # with nothing shrunk
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, check=True)
    *parts, findings, reports = done.stdout.strip().split("\n\n")
    assert findings.splitlines() == [
        "In the field that ppo trained against, ppo wins most.",
        "Of the 4 that were measured, expert is the hardest to beat.",
        "In matches of 50 deals, adaptive wins most.",
    ]
    assert re.findall(r"^ +1 +(\w+)", "\n".join(parts), re.MULTILINE) == ["ppo", "adaptive"]
    assert "too few to trust" not in done.stderr
    paths = [tmp_path / line.removeprefix("Open ") for line in reports.splitlines()]
    assert [path.is_file() for path in paths] == [True, True]
