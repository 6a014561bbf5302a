"""TensorBoard logs, written without torch."""

import secrets
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.storage.files import make_folder

Metrics = dict[str, float]

_PREFIX = "events.out.tfevents."


def mean_metrics(history: Sequence[Metrics]) -> Metrics:
    names = dict.fromkeys(name for metrics in history for name in metrics)
    return {name: statistics.fmean(m[name] for m in history if name in m) for name in names}


def remove_logs(folder: Path) -> None:
    for path in folder.glob(f"{_PREFIX}*"):
        path.unlink()


class Log:
    """Appends scalars to a new event file in `folder`, for a run that goes on from `step`."""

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
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
