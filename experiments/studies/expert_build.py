"""Rebuild experts from their recipes.

`python experiments/studies/expert_build.py FOLDER [NAME...]` says whether each new file plays as
the one in the package does. Without names, it rebuilds all the tables.
"""

import argparse
from pathlib import Path

import numpy as np

from ferbl_agents.expert import GAMES, file_of
from ferbl_agents.storage import container, files
from recipes import VECTOR, build, read_recipes


def main() -> None:
    recipes, shipped = read_recipes(), {path.stem: path for path in map(file_of, GAMES)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(recipes))
    arguments = parser.parse_args()
    tables = [name for name, recipe in recipes.items() if recipe.method == VECTOR]
    paths = {name: arguments.folder / shipped[name].name for name in arguments.names or tables}
    for path in paths.values():
        files.prepare_new_file(path, overwrite=False)
    for name, path in paths.items():
        build(name, recipes[name], path)
        new, old = (container.read(each, container.AGENT).arrays for each in (path, shipped[name]))
        same = all(np.array_equal(new[array], old[array]) for array in old)
        print(f"{name}: {'the same' if same else 'different'}", flush=True)


if __name__ == "__main__":
    main()
