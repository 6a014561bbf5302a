"""Libraries that only some users need."""

import contextlib
from collections.abc import Iterator

from ferbl_env.errors import InputError


class MissingExtraError(InputError, ImportError):
    """An optional library is not installed. The message gives the command that installs it."""


@contextlib.contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap the imports that the extra `name` provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed. In a clone of Ferbl, run: pip install '.[{name}]'"
        ) from None
