"""What decides a training run's result, from the arguments of `train` or from a run to resume."""

import dataclasses
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from ferbl_agents.entrants import (
    Entrant,
    EntrantLike,
    Kind,
    default_rules,
    generation_of,
    resolve,
    resolve_all,
    versions_of,
)
from ferbl_agents.expert import EXPERT
from ferbl_agents.learners.choosing import learner_class, source_of
from ferbl_agents.learners.settings import Settings
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.paper import Row, provenance_columns
from ferbl_experiments.training.folder import TrainingFolder

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

Opponents: TypeAlias = Sequence[EntrantLike] | Mapping[EntrantLike, float]

# A run's files name a Python object like this, since they cannot hold it.
_OBJECT_NAME = re.compile(r"<.* object .*>")


@dataclass(frozen=True)
class TrainingSetup:
    """A setup is all that a run keeps from its start to its end, with its players resolved."""

    learner: str  # as the run's files name it
    source: Entrant | None  # the file or the class of a user's learner
    rules: Rules
    seed: int
    settings: Mapping[str, Any]  # plain, since their class may come from a user's file
    opponents: Sequence[Entrant]
    start: Entrant | None  # the agent to start from, unless the run is past its start
    expert: int | None  # the generation, if the plain name is an opponent or the start

    def learner_class(self) -> "type[Learner[Any]]":
        return learner_class(self.source or self.learner)

    def learner_settings(self) -> Settings:
        return self.learner_class().SETTINGS.from_dict(self.settings)

    def as_dict(self) -> dict[str, Any]:
        """Return the setup as the run's files hold it."""
        return {
            "learner": self.learner,
            "rules": self.rules.as_dict(),
            "seed": self.seed,
            "settings": _as_json(self.settings),
            "expert": self.expert,
        }

    def provenance(self) -> Row:
        """Return the columns that say where a row of the run's curve comes from."""
        columns = provenance_columns(self.rules, self.seed, self.versions())
        return {"learner": self.learner, **columns}

    def versions(self) -> dict[str, Any]:
        """Return the versions that the run's result records."""
        expert = {EXPERT: self.expert} if self.expert else {}
        return versions_of(self.opponents, "torch") | expert

    def inputs(self) -> dict[str, Entrant]:
        """Return by name what a resumed run loads again: its opponents and a user's learner."""
        named = dict(zip(self.settings["opponents"], self.opponents, strict=True))
        return named | ({self.learner: self.source} if self.source else {})

    def input_files(self) -> list[Path]:
        """Return all the files that the run reads."""
        entrants = [*self.inputs().values(), *filter(None, [self.start])]
        return [file for entrant in entrants for file in entrant.files.values()]

    def check_resumes(self, folder: TrainingFolder) -> None:
        """Refuse the run in `folder` unless it began with this setup and these players."""
        kept = folder.read_setup()
        folder.check_same(kept, {"learner": self.learner, "seed": self.seed})
        folder.check_same(kept["rules"], self.rules.as_dict())
        settings = self.learner_class().SETTINGS.from_dict(kept["settings"])
        folder.check_same(_as_json(dataclasses.asdict(settings)), _as_json(self.settings))
        for name, entrant in self.inputs().items():
            folder.check_same_entrant(entrant, kept["identities"].get(name, {}))

    def packed(self) -> Self:
        """Return the setup with its players' files inside it, for a machine that lacks them."""
        opponents = [entrant.packed() for entrant in self.opponents]
        start = self.start and self.start.packed()
        return dataclasses.replace(self, opponents=opponents, start=start)

    def unpacked(self, folder: Path) -> Self:
        """Return the setup with any files that it holds written under `folder`."""
        opponents = [e.unpacked(folder / str(number)) for number, e in enumerate(self.opponents)]
        start = self.start and self.start.unpacked(folder / "start")
        return dataclasses.replace(self, opponents=opponents, start=start)


def given_settings(
    settings: Mapping[str, Any] | None, opponents: Opponents | None, init: EntrantLike | None
) -> dict[str, Any]:
    """Return `settings` with the arguments that are settings too."""
    given = dict(settings or {})
    if isinstance(opponents, Mapping):
        given |= {"opponents": list(opponents), "weights": list(opponents.values())}
    elif opponents is not None:
        given["opponents"] = opponents
    return given if init is None else given | {"init": init}


def training_setup(
    learner: str | type,
    rules: Rules | str | None,
    seed: int | None,
    given: Mapping[str, Any],
    resumed: TrainingFolder | None = None,
    is_past_start: bool = False,
) -> TrainingSetup:
    """Resolve the arguments of `train`. What is not given is taken from a `resumed` run.

    A run that `is_past_start` needs the agent that it started from no more, which may be gone.
    """
    name = f"<class object {learner.__qualname__}>" if isinstance(learner, type) else learner
    kept = resumed.read_setup() if resumed else {"settings": {}, "seed": 0, "expert": None}
    if resumed:  # this comes first, as another learner would not know the run's settings
        resumed.check_same(kept, {"learner": name})
        rules = Rules(**kept["rules"]) if rules is None else rules
    source = source_of(learner)
    values = {**kept["settings"], **given}
    players: dict[str, Any] = {}  # by the names that the run's files have for them
    if "opponents" in values:
        listed = values["opponents"]
        listed = listed if isinstance(listed, list | tuple) else [listed]
        values["opponents"] = [_named(opponent, players) for opponent in listed]
    if values.get("init"):
        values["init"] = _named(values["init"], players)
    settings = learner_class(source or learner).SETTINGS.from_dict(values)

    def find(name: str) -> EntrantLike:
        player: EntrantLike = players.get(name, name)
        if isinstance(player, str) and _OBJECT_NAME.fullmatch(name):
            raise InputError(f"the run was given {name}; resume it from Python, with the same one")
        return player

    starts = [resolve(find(settings.init))] if settings.init and not is_past_start else []
    game = default_rules(starts) if rules is None else as_rules(rules)
    entrants = resolve_all([*map(find, settings.opponents), *starts], game)
    expert = kept["expert"] if resumed else generation_of(entrants)
    entrants = [entrant.pinned(expert) for entrant in entrants]
    return TrainingSetup(
        learner=name,
        source=source,
        rules=game,
        seed=checked_seed(kept["seed"] if seed is None else seed),
        settings=dataclasses.asdict(settings),
        opponents=entrants[: len(settings.opponents)],
        start=entrants[-1] if starts else None,
        expert=expert,
    )


def _named(given: Any, players: dict[str, Any]) -> str:
    """Add a player to `players`, and return its name there, which for a spec is the spec."""
    if isinstance(given, str | os.PathLike):
        players[os.fspath(given)] = given
        return os.fspath(given)
    entrant = resolve(given)
    if entrant.kind is not Kind.OBJECT:
        players[entrant.spec] = entrant
        return entrant.spec
    name = f"<{entrant.name} object {entrant.digest[-40:]}>"
    while players.setdefault(name, given) is not given:
        name = f"{name[:-1]}'>"
    return name


def _as_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(settings, allow_nan=False)))
    except (TypeError, ValueError):
        raise InputError(f"a run can store only plain settings, not {brief(settings)}") from None
