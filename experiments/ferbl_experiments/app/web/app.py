"""The server's routes. Each checks its request, and asks the room or a worker."""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import Future
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from ferbl_env.errors import InputError, whole_number
from ferbl_experiments.app.advice.explorer import Explorer
from ferbl_experiments.app.web import choices, places
from ferbl_experiments.app.web.analysis import Analyst
from ferbl_experiments.app.web.guard import PAGES, Guard, Reply, refused
from ferbl_experiments.app.web.lanes import Job, Lane, Lanes
from ferbl_experiments.app.web.refusals import Refusal
from ferbl_experiments.app.web.room import CONFLICT, Room
from ferbl_experiments.pages import STATIC, render

MAX_BODY_BYTES = 8192

_TYPES = {".js": "text/javascript", ".css": "text/css"}
_ABOUT_THE_GAME = ("state", "hint", "review", "grade", "beliefs")
_EXPLORING = ("betting", "strategy", "values", "hands", "leaks", "progress")
_CHANGING = ("move", "deal", "prepare", "table")

Endpoint = Callable[[Request], Awaitable[Response]]


def make_app(room: Room, lanes: Lanes, pause_ms: int, trusted: str | None) -> Starlette:
    page = render("web.html", settings={**choices.all_choices(room.roster), "pause": pause_ms})
    api, routes = _Api(room, lanes), [Route(path, HTMLResponse(page)) for path in PAGES]
    for file in STATIC.iterdir():
        if kind := _TYPES.get(file.suffix):
            routes.append(
                Route(f"/static/{file.name}", Response(file.read_bytes(), 200, None, kind))
            )
    for name in (*_ABOUT_THE_GAME, *_EXPLORING, *_CHANGING):
        method = "POST" if name in _CHANGING else "GET"
        routes.append(Route(f"/api/{name}", api.endpoint(getattr(api, name)), methods=[method]))
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, trusted=trusted)],
        exception_handlers={HTTPException: _not_found},
    )


def _not_found(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return refused(error.status_code, error.detail)


class _Api:
    def __init__(self, room: Room, lanes: Lanes) -> None:
        self._room, self._lanes, self._lock = room, lanes, asyncio.Lock()
        self._jobs: dict[str, Job] = {}  # by the ticket with which a page asks for their progress

    def endpoint(self, answer: Callable[[Request], Awaitable[Any]]) -> Endpoint:
        async def respond(request: Request) -> Response:
            try:
                return Reply(await answer(request))
            except Refusal as error:
                now = {"state": await self.state(request)} if error.status == CONFLICT else {}
                return refused(error.status, str(error), **error.facts, **now)
            except InputError as error:
                return refused(400, str(error))
            except (OSError, MemoryError, ClientDisconnect) as error:
                return refused(503, str(error) or type(error).__name__, cause="worker")

        return respond

    async def state(self, request: Request) -> Any:
        return await self._change(lambda: None)

    async def move(self, request: Request) -> Any:
        body = await _body(request)
        return await self._change(lambda: self._room.move(body["turn"], body.get("action")))

    async def deal(self, request: Request) -> Any:
        body = await _body(request)
        return await self._change(lambda: self._room.next_deal(body["turn"]))

    async def prepare(self, request: Request) -> Any:
        body = await _body(request)
        rules, opponents = body.get("rules"), body.get("opponents", [])
        prepare = functools.partial(self._room.prepare_table, rules, opponents)
        # The game goes on meanwhile, unless users' code is loaded, which must run in one thread.
        if isinstance(opponents, list) and any(
            name in opponents for name in self._room.roster.given
        ):
            return await self._change(prepare)
        await run_in_threadpool(prepare)
        return await self.state(request)

    async def table(self, request: Request) -> Any:
        body = await _body(request)
        turn, rules, opponents = body["turn"], body.get("rules"), body.get("opponents", [])
        return await self._change(lambda: self._room.new_table(turn, rules, opponents))

    async def hint(self, request: Request) -> Any:
        async with self._lock:
            self._room.check_turn(request.query_params.get("turn"))
            if not (session := self._room.session).is_your_turn:
                raise InputError("there is a hint only when you are to act")
            table = session.table.take(session.table.rows)
        return await self._ask(request, self._lanes.hints, Analyst.hint, table)

    async def review(self, request: Request) -> Any:
        """Return the review of a finished deal, which counts from 1, and the table's total."""
        fields, reviews = request.query_params, self._room.reviews
        self._room.check_table(fields.get("table"))
        deal = whole_number("deal", places.number_in(fields.get("deal", "")), 1, len(reviews))
        await _wait(request, [review := reviews.awaited(deal - 1)])
        self._room.check_table(fields.get("table"))
        return reviews.review(_result(review))

    async def grade(self, request: Request) -> Any:
        self._room.check_table(request.query_params.get("table"))
        await _wait(request, self._room.reviews.all_awaited())
        self._room.check_table(request.query_params.get("table"))
        return self._room.reviews.grade()

    async def beliefs(self, request: Request) -> Any:
        async with self._lock:
            self._room.check_table(request.query_params.get("table"))
            return await run_in_threadpool(self._room.beliefs)

    async def betting(self, request: Request) -> Any:
        return places.betting(request.query_params)

    async def strategy(self, request: Request) -> Any:
        return await self._explore(request, Explorer.strategy)

    async def values(self, request: Request) -> Any:
        return await self._explore(request, Explorer.values)

    async def hands(self, request: Request) -> Any:
        fields = request.query_params
        cards = places.cards_in(fields, places.place_in(fields).spot())
        return await self._explore(request, Explorer.hands, fields.get("hand", ""), cards)

    async def leaks(self, request: Request) -> Any:
        rules, name = places.place_in(request.query_params).rules, request.query_params.get("agent")
        self._room.roster.entrant(name, rules)  # an unknown name need not wait for the worker
        return await self._ask(request, self._lanes.leaks, Analyst.leaks, rules, name)

    async def progress(self, request: Request) -> Any:
        job = self._jobs.get(request.query_params.get("ticket", ""))
        return {"done": job and job.done}

    async def _explore(self, request: Request, method: Callable[..., Any], *more: object) -> Any:
        place, name = places.place_in(request.query_params), request.query_params.get("agent")
        is_code = self._room.roster.entrant(name, place.rules).is_code
        lane = self._lanes.bots if is_code else self._lanes.agents
        return await self._ask(request, lane, Analyst.explore, place, name, method, *more)

    async def _ask(
        self, request: Request, lane: Lane, method: Callable[..., Any], *arguments: object
    ) -> Any:
        """Have a worker answer, and drop its job as soon as the page no longer waits."""
        ticket = request.query_params.get("ticket", "")
        job = self._jobs[ticket] = Job(lane, method, *arguments)
        try:
            await _wait(request, [job.future])
        finally:
            job.drop()
            self._jobs.pop(ticket, None)
        return _result(job.future)

    async def _change(self, change: Callable[[], None]) -> Any:
        """Change the room in a thread, since a rival may think for long, and return its state."""

        def changed() -> dict[str, Any]:
            change()
            return self._room.state()

        async with self._lock:
            return await run_in_threadpool(changed)


async def _wait(request: Request, futures: Collection[Future[Any]]) -> None:
    """Wait until all `futures` are done, unless the page hangs up first."""

    async def hung_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    work = asyncio.gather(*map(asyncio.wrap_future, futures), return_exceptions=True)
    hanging_up = asyncio.ensure_future(hung_up())
    both: list[asyncio.Future[Any]] = [work, hanging_up]
    await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    hanging_up.cancel()
    if not work.done():
        raise ClientDisconnect


def _result(future: Future[Any]) -> Any:
    if future.cancelled():
        raise OSError("the server is stopping")
    return future.result()


async def _body(request: Request) -> dict[str, Any]:
    # No other site can send this type without asking first, which the guard refuses.
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "a request must be of the type application/json")
    text = b""
    async for piece in request.stream():
        if len(text := text + piece) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a request has at most {MAX_BODY_BYTES:,} bytes")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("the request is not valid JSON") from None
    if not isinstance(body, dict) or "turn" not in body:
        raise InputError("a request must be a JSON object with the field 'turn'")
    return body
