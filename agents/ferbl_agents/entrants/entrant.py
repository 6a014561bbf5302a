"""The `Entrant`: a player as a command was given it, with all that the command needs to know."""

import contextlib
import dataclasses
import enum
import stat
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from ferbl_agents.adaptation import traits
from ferbl_agents.adaptation.adaptive import ADAPTIVE, Adaptive
from ferbl_agents.adaptation.population import POPULATION, Member, Population
from ferbl_agents.bots.bot_files import bot_files, program_files
from ferbl_agents.bots.commands import named_files
from ferbl_agents.bots.faults import Faults
from ferbl_agents.bots.isolation.processes import IsolatedBot
from ferbl_agents.bots.isolation.seat import IsolatedSeat
from ferbl_agents.bots.loading import load_bot, warn_of_unused_hooks
from ferbl_agents.bots.programs import Program, ProgramBot
from ferbl_agents.entrants import digests
from ferbl_agents.entrants.built_in import built_in, member_number
from ferbl_agents.expert import EXPERT, EXPERT_SEARCH, FOLDERS, game_of, has_expert, load_expert
from ferbl_agents.expert.blueprints import blueprint_for, newest_generation
from ferbl_agents.expert.search_agent import SearchAgent
from ferbl_agents.play.seats import take_seat
from ferbl_agents.policies import stored
from ferbl_agents.policies.batched_bots import Seat
from ferbl_agents.policies.memory_network import MemoryNetwork
from ferbl_agents.storage.files import PathLike
from ferbl_env.arrays import Ints
from ferbl_env.bots.contract import Player, hooks_of
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent, check_own_rules
from ferbl_env.provenance import versions
from ferbl_env.rules import DEFAULT_RULES, Rules, as_rules

_LEARNING = (Adaptive, MemoryNetwork)


class OneDealWarning(UserWarning):
    """A bot that learns during a match is to play episodes of one deal."""


class Kind(enum.Enum):
    """Where an entrant's player comes from."""

    BUILT_IN = enum.auto()
    STORED = enum.auto()  # an agent's file, in Ferbl's format or in ONNX
    PYTHON = enum.auto()  # a class in a user's file
    PROGRAM = enum.auto()  # a command, from a spec or from a manifest
    OBJECT = enum.auto()


@dataclass(frozen=True, eq=False)
class Entrant:
    """A player as a command was given it, resolved once by `resolve`.

    Making one runs no user's code. Its files are read, and its `player` is loaded, when they are
    first needed. It can be pickled, and another process then loads a spec's player afresh.
    """

    name: str  # under which it appears in results
    spec: str  # without its label; for an object, the name of its class
    kind: Kind
    path: Path | None = None  # of a stored agent, a Python file or a program's manifest
    class_name: str = ""  # empty for a Python file's one player
    command: tuple[str, ...] = ()
    instance: Any = field(default=None, repr=False)  # the object, or the player once it is running
    entered_for: Rules | None = None
    pinned_generation: int | None = None
    # A packed entrant holds the bytes and the permissions of each of its files.
    contents: Mapping[str, tuple[bytes, int]] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "player"}

    def named(self, name: str) -> Self:
        return dataclasses.replace(self, name=name)

    @property
    def is_code(self) -> bool:
        """This says whether it is a user's Python file or program, which tournaments isolate."""
        return self.kind in (Kind.PYTHON, Kind.PROGRAM)

    @cached_property
    def own_rules(self) -> Rules | None:
        """These are the rules that a stored agent or an object was made for, if it names any."""
        if self.kind is Kind.STORED and self.path:
            return stored.own_rules(self.path)
        rules = getattr(self.instance, "rules", None) if self.kind is Kind.OBJECT else None
        return rules if isinstance(rules, Rules) else None

    @property
    def rules(self) -> Rules:
        """These are the rules that it is entered for, or else its own, or else `czech`."""
        return self.entered_for or self.own_rules or as_rules(DEFAULT_RULES)

    @property
    def is_of_population(self) -> bool:
        """This says whether it is the population, or one of its members."""
        if self.kind is Kind.BUILT_IN:
            return self.spec == POPULATION or member_number(self.spec) is not None
        return isinstance(self.instance, Member | Population)

    @property
    def generation(self) -> int | None:
        """This is the generation of `expert`, or of the expert that a built-in player uses."""
        if self.kind is not Kind.BUILT_IN or self.spec not in (EXPERT, EXPERT_SEARCH, ADAPTIVE):
            return None
        return self.pinned_generation or newest_generation(self.rules)

    def pinned(self, generation: int | None) -> Self:
        """Return the entrant for a resumed run, which began with this `generation` or with none."""
        if self.generation in (None, generation):
            return self
        if generation and generation not in FOLDERS:
            raise InputError(
                f"the run met an expert of generation {brief(generation)}; upgrade Ferbl"
            )
        # An older search had no blueprint for a new game, and another in a match of other length.
        is_other = not generation or (has_expert(self.rules) and not game_of(self.rules))
        if self.spec == ADAPTIVE or (self.spec == EXPERT_SEARCH and is_other):
            raise InputError(
                f"{self.spec} has had a new blueprint since the run began; "
                "finish the run with the release that began it"
            )
        return dataclasses.replace(self, pinned_generation=generation)

    @cached_property
    def player(self) -> Player:
        """This is the player, which is loaded once. `load` gives another instance of it."""
        return self.load()

    def load(self) -> Player:
        """Return a new player in this process, or the object itself if the entrant is one."""
        player = self._build() if self.instance is None else self.instance
        if self.kind is Kind.OBJECT:
            check_own_rules(player, self.rules)
        if isinstance(player, Agent):
            warn_of_unused_hooks(type(player).__name__, hooks_of(player))
        elif isinstance(player, _LEARNING) and self.rules.deals == 1:
            warnings.warn(
                f"{self.name} learns only during a match, and these rules have one deal, so it "
                "always plays as it does at the start of a match; set deals to 100, say",
                OneDealWarning,
                stacklevel=1,
            )
        return player

    def _build(self) -> Player:
        if self.kind is Kind.PROGRAM:
            return ProgramBot(Program(self.command, self.path and self.path.parent, self.rules))
        if self.pinned_generation and self.spec == EXPERT_SEARCH:
            return SearchAgent(self.rules, blueprint_for(self.rules, self.pinned_generation))
        if self.pinned_generation:
            return load_expert(self.rules, self.pinned_generation)
        if self.path is None:
            return built_in(self.spec, self.rules)
        if self.kind is Kind.PYTHON:
            return load_bot(self.path, self.class_name, self.rules)
        return stored.open_agent(self.path, self.entered_for)

    @property
    def agent(self) -> Agent | None:
        """This is the player if it is an agent in this process, which can serve many seats."""
        return self.player if isinstance(self.player, Agent) else None

    @property
    def is_isolated(self) -> bool:
        """This says whether `running` has started it in processes of its own."""
        return isinstance(self.instance, IsolatedBot)

    @contextlib.contextmanager
    def sit(
        self, batch: Batch, tables: Ints, seat: int, seed: int, faults: Faults
    ) -> Iterator[Seat]:
        """Take `seat` at the rows `tables` of a fresh batch, for whole episodes.

        An isolated player gets a new process, which `seed` seeds. It can remember all that it sees
        there, so the tables must have different cards, and `seed` must not give the deals away.
        """
        if self.is_isolated:
            isolated = IsolatedSeat(self.instance, batch, tables, seat, seed, faults)
            with contextlib.closing(isolated):
                yield isolated
        else:
            places = np.zeros((len(batch), batch.rules.players), np.bool_)
            places[tables, seat] = True
            yield take_seat(self.player, batch, places, faults)

    @cached_property
    def files(self) -> dict[str, Path]:
        """These are the files that it is read from, by their paths from its folder."""
        if self.path is None:
            return {str(file): file for file in named_files(self.command)}
        try:
            return self._files_beside(self.path)
        except InputError:  # a bot that is too large to pack can still play
            return {self.path.name: self.path} if self.path.is_file() else {}

    def _files_beside(self, path: Path) -> dict[str, Path]:
        if self.kind is Kind.PYTHON:
            return {name: path.parent / name for name in bot_files(path)}
        files = program_files(path) if self.kind is Kind.PROGRAM else stored.files_of(path)
        return {file.relative_to(path.parent).as_posix(): file for file in files}

    @cached_property
    def file_digests(self) -> dict[str, str]:
        """This gives the SHA-256 of each of `files`."""
        return {name: digests.of_file(file) for name, file in self.files.items()}

    @property
    def sha256(self) -> str | None:
        """This is the checksum of `files` that results show, if there are any."""
        return digests.checksum(self.file_digests)

    @cached_property
    def digest(self) -> str:
        """This text tells the entrant from others. Checkpoints hold it, so it must not change."""
        if self.kind is Kind.OBJECT:
            return digests.of_object(self.instance)
        if self.kind is Kind.PROGRAM:
            parts = map(str.encode, self.file_digests.values())
            return digests.of_parts(repr(self.command), parts)
        if self.kind is Kind.PYTHON:
            return digests.of_parts(self.class_name, map(Path.read_bytes, self.files.values()))
        return self.sha256 or self.spec

    @cached_property
    def identity(self) -> dict[str, Any]:
        """This is JSON for a run to store before it plays, and later to give to `change_since`."""
        code = digests.of_code(self.instance) if self.kind is Kind.OBJECT else None
        return {"digest": self.digest, "files": self.file_digests, "code": code}

    def change_since(self, identity: Mapping[str, Any]) -> str | None:
        """Say what has changed since the entrant had `identity`, of the parts which that holds."""
        folder = self.path.parent if self.path else Path()
        for name, digest in dict(identity.get("files", {})).items():
            if not (folder / name).is_file() or digests.of_file(folder / name) != digest:
                return f"{folder / name} is different"
        if identity.get("digest") not in (None, self.digest):
            return "it is another player, or has other files"
        if identity.get("code") not in (None, self.identity["code"]):
            return f"the code or the attributes of {self.spec} are different"
        return None

    def packed(self) -> Self:
        """Return the entrant with its files inside it, for a machine that lacks them.

        The files that a `cmd:` spec names stay behind.
        """
        if self.path is None:
            return self
        files = self._files_beside(self.path).items()
        contents = {name: (file.read_bytes(), file.stat().st_mode) for name, file in files}
        return dataclasses.replace(self, entered_for=self.rules, contents=contents)

    def unpacked(self, folder: Path) -> Self:
        """Write a packed entrant's files under `folder`, and return the entrant that is there."""
        if self.contents is None or self.path is None:
            return self
        for name, (content, mode) in self.contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            (folder / name).chmod(mode & stat.S_IXUSR | stat.S_IRUSR | stat.S_IWUSR)
        return dataclasses.replace(self, path=folder / self.path.name, contents=None)


# Wherever a player is expected, a spec, the player itself or its entrant will do.
EntrantLike: TypeAlias = PathLike | Player | Entrant


def generation_of(entrants: Iterable[Entrant]) -> int | None:
    """Return the generation of the expert that is among the entrants, or that one of them uses."""
    return next(filter(None, (entrant.generation for entrant in entrants)), None)


def versions_of(entrants: Iterable[Entrant], *libraries: str) -> dict[str, Any]:
    """Return the versions that a result records, with those of the built-in players in it."""
    listed, found = list(entrants), versions(*libraries)
    if generation := generation_of(listed):
        found[EXPERT] = generation
    if any(entrant.is_of_population for entrant in listed):
        found[POPULATION] = traits.VERSION
    return found
