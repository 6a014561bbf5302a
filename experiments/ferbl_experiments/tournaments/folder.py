"""A tournament's folder while it is played: the checkpoint, the bots' logs and the hands."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.storage import container, files
from ferbl_env.errors import InputError, brief
from ferbl_experiments.histories import hands
from ferbl_experiments.tournaments.arena import Played
from ferbl_experiments.tournaments.plan import Plan
from ferbl_experiments.tournaments.result_files import CSV_FILE, JSON_FILE, REPORT_FILE
from ferbl_experiments.tournaments.tally import Tally

CHECKPOINT_FILE = "tournament.safetensors"
LOGS = "logs"
MAX_LOG_BYTES = 5_000_000

_OUTPUTS = (JSON_FILE, CSV_FILE, REPORT_FILE, CHECKPOINT_FILE, hands.FILE_NAME)
_LOG_NAME = re.compile(r"bot-\d+-[\w-]*\.log")
_CUT = b"\n[the log ends here, at its limit]\n"


def check_folder(path: Path, resume: bool, overwrite: bool) -> None:
    started = (path / CHECKPOINT_FILE).exists()
    if resume and overwrite:
        raise InputError("--resume and --overwrite exclude each other")
    if resume and not started:
        raise InputError(f"there is no tournament in {path} to resume")
    if resume or overwrite:
        return
    if started and not (path / JSON_FILE).exists():
        raise InputError(f"{path} holds an unfinished tournament; pass --resume or --overwrite")
    if any((path / name).exists() for name in _OUTPUTS):
        raise InputError(f"{path} holds results already; choose another, or pass --overwrite")


@contextlib.contextmanager
def open_folder(
    path: Path, plan: Plan, fingerprints: Sequence[str], resume: bool, overwrite: bool
) -> Iterator[tuple["Folder", Tally]]:
    """The folder, for this process alone, and the tally to go on from."""
    with files.owning(path):
        check_folder(path, resume, overwrite)
        folder = Folder(path, plan, fingerprints)
        yield folder, folder.restore() if resume else folder.start()


class Folder:
    """Files that grow are cut back on resuming to their sizes at the checkpoint."""

    def __init__(self, path: Path, plan: Plan, fingerprints: Sequence[str]) -> None:
        self.path, self._plan, self._fingerprints = path, plan, list(fingerprints)
        self._logs = [
            f"{LOGS}/bot-{number}-{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[:40]}.log"
            for number, name in enumerate(plan.names, start=1)
        ]
        self._sizes = dict.fromkeys([*self._logs, hands.FILE_NAME], 0)

    def start(self) -> Tally:
        logs = [log for log in self.path.glob(f"{LOGS}/*") if _LOG_NAME.fullmatch(log.name)]
        for old in (*(self.path / name for name in _OUTPUTS), *logs):
            old.unlink(missing_ok=True)
        if self._plan.histories:
            header = hands.header_line(self._plan.rules, self._plan.seed)
            self._append(hands.FILE_NAME, header.encode())
        self.save(tally := Tally.empty(self._plan))
        return tally

    def add(self, played: Played) -> None:
        self._append(hands.FILE_NAME, played.hands.encode())
        for log, printed in zip(self._logs, played.printed, strict=True):
            if (room := MAX_LOG_BYTES - self._sizes[log]) >= 0:
                self._append(log, printed[:room] + _CUT * (len(printed) > room))

    def save(self, tally: Tally) -> None:
        if self._plan.histories:
            with (self.path / hands.FILE_NAME).open("rb+") as file:
                os.fsync(file.fileno())
        arrays, details = tally.stored()
        details |= {"plan": self._plan.as_dict(), "files": self._fingerprints, "sizes": self._sizes}
        stored = container.Stored("tally", self._plan.rules, arrays, details)
        container.write(self.path / CHECKPOINT_FILE, container.TOURNAMENT_CHECKPOINT, stored)

    def restore(self) -> Tally:
        path = self.path / CHECKPOINT_FILE
        stored = container.read(path, container.TOURNAMENT_CHECKPOINT)
        with container.damage_reported(path):
            # An option that is newer than the checkpoint has its default in `stored.rules`.
            plan = {**stored.rules.as_dict(), **stored.details["plan"]}
            difference = self._difference(plan, stored.details["files"])
            if not difference:
                tally = Tally.from_stored(self._plan, stored)
                self._sizes = {name: int(stored.details["sizes"][name]) for name in self._sizes}
        if difference:
            raise InputError(difference)
        for name, size in self._sizes.items():
            found = (self.path / name).stat().st_size if (self.path / name).exists() else 0
            if found < size and name == hands.FILE_NAME:
                raise InputError(f"{self.path / name} has lost hands, so it cannot be continued")
            if found > size:
                os.truncate(self.path / name, size)
        return tally

    def _difference(self, plan: dict[str, Any], fingerprints: Sequence[str]) -> str | None:
        for name, asked in self._plan.as_dict().items():
            if plan[name] != asked:
                return (
                    f"the tournament to resume has {name}={brief(plan[name])}, not {brief(asked)}"
                )
        for name, old, new in zip(self._plan.names, fingerprints, self._fingerprints, strict=True):
            if old != new:
                return f"{brief(name)} has changed since the tournament to resume began"
        return None

    def _append(self, name: str, content: bytes) -> None:
        if content:
            files.make_folder((self.path / name).parent)
            with (self.path / name).open("ab") as file:
                file.write(content)
            self._sizes[name] += len(content)
