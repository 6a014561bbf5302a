"""What the disputed rules do to the game: the figures of `docs/rules-study.md`.

`python experiments/studies/rules.py` prints the tables and draws `docs/images/rules-*.png`. It
takes about 20 minutes of one core. Each result is kept in a folder with its rules, seed, versions
and unit, so a stopped run goes on, and a second run takes seconds. Delete the folder after a change
to a solver or a measure. The study's parts are in `rules_study`.
"""

import argparse
import json
from pathlib import Path

from ferbl_env.provenance import UNIT, versions
from rules_study import plan, plots, tables
from rules_study.runs import Runs

ROOT = Path(__file__).parents[2]
SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default=ROOT / "runs/rules-study", help="where results are kept"
    )
    results = plan.carry_out(Runs(parser.parse_args().folder), SEED)
    plots.draw_all(results, ROOT / "docs/images")
    about = {"baseline": plan.SHORT.as_dict(), "seed": SEED, "unit": UNIT, "versions": versions()}
    print(*tables.report(results), json.dumps(about), sep="\n\n")


if __name__ == "__main__":
    main()
