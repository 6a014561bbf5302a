"""What the pools ask of work, and what they give."""

import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

import cloudpickle

from ferbl_env.errors import InputError, describe_error

Result = TypeVar("Result", covariant=True)

ATTEMPTS = 5  # at one job, whose workers keep dying


class WorkerError(OSError):
    """The workers cannot finish a job."""


class Work(Protocol[Result]):
    """Work is sent to each worker, which opens it once. Doing a job again must do no harm."""

    def opened(self) -> AbstractContextManager[Callable[[Any], Result]]: ...


class Pool(NamedTuple, Generic[Result]):
    size: Callable[[], int]
    submit: Callable[[Any], Callable[[], Result]]  # gives the function that awaits the result


def serialised(work: Work[Result]) -> bytes:
    """Pickle `work` for Ferbl's own workers. No pickle is ever stored, or read from a bot."""
    try:
        return bytes(cloudpickle.dumps(work))
    except Exception as error:
        raise InputError(f"an agent cannot be sent to workers: {describe_error(error)}") from error


def deserialised(work: bytes) -> Work[Any]:
    """Return the work that `serialised` was given, in a worker."""
    try:
        return cast(Work[Any], pickle.loads(work))
    except Exception as error:
        raise InputError(
            f"an agent cannot be sent to workers: {describe_error(error)}; "
            "pass a bot from a file by its spec, path/to/bot.py:ClassName"
        ) from error
