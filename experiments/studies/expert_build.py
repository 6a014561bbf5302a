"""Rebuild experts from their recipes.

`python experiments/studies/expert_build.py FOLDER [GAME...]` says whether each new file plays as
the one in the package does. A network can differ on a processor where torch rounds differently.
"""

import sys
from pathlib import Path

import numpy as np

from ferbl_agents.expert import GAMES, file_of
from ferbl_agents.storage import files
from ferbl_agents.storage.agents import open_agent
from recipes import build, read_recipes


def main(folder: Path, games: list[str]) -> None:
    for game in games:
        files.prepare_new_file(file_of(game, folder), overwrite=False)
    for game in games:
        build(game, read_recipes()[game], file_of(game, folder))
        new, old = (
            open_agent(path, None).arrays() for path in (file_of(game, folder), file_of(game))
        )
        same = all(np.array_equal(new[name], old[name]) for name in old)
        print(f"{game}: {'the same' if same else 'different'}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(GAMES))
