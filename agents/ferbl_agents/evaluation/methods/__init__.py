"""The methods that measure NashConv, and the one place that chooses between them.

Each method is a module with the four members of `Method`. `exact`, `bounds`, `search` and `sampled`
are the four that a user can ask for. `combined` joins the middle two, and with face-up cards
`exact_face_up` stands in for the first. The other modules here are their helpers.
"""

import dataclasses
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from ferbl_agents.evaluation.methods import bounds, combined, exact, exact_face_up, sampled, search
from ferbl_agents.evaluation.request import Request, shortage_of
from ferbl_agents.evaluation.result import (
    AUTO,
    BOUNDS,
    EXACT,
    SAMPLED,
    SEARCH,
    Exploitability,
    InterruptedEvaluation,
)
from ferbl_agents.policies.declarations import RandomAnswersError
from ferbl_env.errors import InputError, unknown
from ferbl_env.threads import one_library_thread


class Method(Protocol):
    DESCRIPTION: str  # what it does, to follow "so"

    def obstacle(self, request: Request) -> str:
        """Return what stops this method, or nothing. The memory that is free plays no part."""

    def least_bytes(self, request: Request) -> float:
        """Return the memory that its plan for the request needs, with one thread."""

    def run(self, request: Request) -> Iterator[Exploitability]:
        """Yield results that each hold by themselves. The last one is the best."""


# What a request's `method` may run, the best first.
METHODS: dict[str, tuple[Method, ...]] = {
    AUTO: (exact, bounds, combined, search, sampled),
    EXACT: (exact,),
    BOUNDS: (bounds,),
    SEARCH: (search,),
    SAMPLED: (sampled,),
}


class Choice(NamedTuple):
    method: Method
    request: Request  # with no more memory than is free, after a shortage
    reason: str  # what stopped the method before this one
    memory_shortage: str | None = None


def measure(request: Request, announce: Callable[[str], None] = lambda _: None) -> Exploitability:
    """Run the best method that can, after telling `announce` which it is and why.

    Ctrl-C raises `InterruptedEvaluation` once there is a result to give.
    """
    with one_library_thread():
        try:
            return _run(choose(request), announce)
        except RandomAnswersError as error:  # the one obstacle that shows only in the work
            if request.insists:
                raise
            warnings.warn(f"{error}. Only the sampled method suits it", stacklevel=3)
            return _run(choose(dataclasses.replace(request, method=SAMPLED)), announce)


def choose(request: Request) -> Choice:
    """Choose by the memory that is allowed, and again by what is free if that is too little."""
    usual = _first_that_can_run(request)
    if not shortage_of(request.memory, "all that is allowed"):
        return usual
    shortage = shortage_of(usual.method.least_bytes(request), "the usual plan")
    if shortage is None:
        return usual
    choice, words = shortage.replan(
        lambda free: _first_that_can_run(dataclasses.replace(request, memory=free)), "result"
    )
    return choice._replace(memory_shortage=words)


def _first_that_can_run(request: Request) -> Choice:
    if request.method not in METHODS:
        raise unknown("method", request.method, METHODS)
    reason, face_up = "", request.rules.face_up
    for listed in METHODS[request.method]:
        method = exact_face_up if face_up and listed is exact else listed
        if not (obstacle := method.obstacle(request)):
            return Choice(method, request, reason)
        # With `samples` or face-up cards, only the exact method has a reason of its own.
        reason = reason if reason and (request.samples or face_up) else obstacle
    raise InputError(obstacle)


def _run(choice: Choice, announce: Callable[[str], None]) -> Exploitability:
    announce("; so ".join(filter(None, [choice.reason, choice.method.DESCRIPTION])))
    latest = None
    try:
        for result in choice.method.run(choice.request):
            latest = dataclasses.replace(result, memory_shortage=choice.memory_shortage)
    except KeyboardInterrupt:
        if latest is None or choice.request.brief:
            raise
        raise InterruptedEvaluation(latest) from None
    assert latest
    return latest
