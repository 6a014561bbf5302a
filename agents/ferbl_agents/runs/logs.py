"""TensorBoard logs, written without torch."""

import io
import re
import secrets
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.storage.files import append, make_folder

Metrics = dict[str, float]

_PREFIX = "events.out.tfevents."
# Other tools put the machine's name after the time.
_OWN_NAME = re.compile(rf"{re.escape(_PREFIX)}\d+\.\d{{6}}\.[0-9a-f]{{8}}")


def mean_metrics(history: Sequence[Metrics]) -> Metrics:
    """Return the mean of each metric, over the entries of `history` that have it."""
    names = dict.fromkeys(name for metrics in history for name in metrics)
    return {name: statistics.fmean(m[name] for m in history if name in m) for name in names}


def log_files(folder: Path) -> list[Path]:
    """Return the event files in `folder` that a `Log` wrote."""
    return [path for path in folder.glob(f"{_PREFIX}*") if _OWN_NAME.fullmatch(path.name)]


class Log:
    """A log writes scalars to a new event file in `folder`, for a run that is at `step`."""

    def __init__(self, folder: Path, step: int) -> None:
        from tensorboard.compat.proto import event_pb2  # slow to import

        make_folder(folder)
        self._messages: Any = event_pb2
        # TensorBoard reads a folder's files in the order of their names.
        self._path = folder / f"{_PREFIX}{time.time():.6f}.{secrets.token_hex(4)}"
        self._append(self._messages.Event(file_version="brain.Event:2"))
        # This tells TensorBoard to forget what a killed run logged after its last checkpoint.
        start = self._messages.SessionLog(status=self._messages.SessionLog.START)
        self._append(self._messages.Event(step=step + 1, session_log=start))

    def write(self, step: int, scalars: Mapping[str, float]) -> None:
        event = self._messages.Event(step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._append(event)

    def _append(self, event: Any) -> None:
        from tensorboard.summary.writer.record_writer import RecordWriter

        event.wall_time = time.time()
        RecordWriter(record := io.BytesIO()).write(event.SerializeToString())
        append(self._path, record.getvalue())
