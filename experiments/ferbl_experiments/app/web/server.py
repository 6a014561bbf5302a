"""Serving the table on this machine, until Ctrl-C."""

import contextlib
import os
import re
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator

from ferbl_agents.progress import notify
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.extras import extra
from ferbl_experiments.app.advice.addresses import HOST, PORT
from ferbl_experiments.app.grading.result import Grade
from ferbl_experiments.app.web.analysis import Analyst
from ferbl_experiments.app.web.choices import Roster
from ferbl_experiments.app.web.lanes import Job, Lane, open_lanes
from ferbl_experiments.app.web.room import Room

PAUSE_MS, FAST_PAUSE_MS = 650, 60  # before each move is shown

_GRACE_SECONDS = 1.0


@contextlib.contextmanager
def listening(port: int | None) -> Iterator[socket.socket]:
    """Listen on the loopback address. Without `port`, the usual one is tried, and then any."""
    with extra("web"):
        import starlette  # noqa: F401
        import uvicorn  # noqa: F401
    for number in (PORT, 0) if port is None else (whole_number("port", port, 0, 65_535),):
        try:
            listener = socket.create_server((HOST, number))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            continue
        with listener:
            yield listener
        return
    raise InputError(f"cannot listen on port {port}: {cause}; choose another --port")


def address_of(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def checked_host(name: str) -> str:
    """Return the name of a proxy's host, with its port if the address has one."""
    if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?", name.lower()):
        raise InputError(f"--trust-host takes a name such as hub.example.org, not {brief(name)}")
    return name.lower()


def serve(
    listener: socket.socket,
    roster: Roster,
    make_room: Callable[[Lane], Room],
    fast: bool,
    browse: bool,
    trusted: str | None,
) -> Grade | None:
    """Serve the room until Ctrl-C or SIGTERM. Return the grade of the last table's reviews."""
    import uvicorn

    from ferbl_experiments.app.web.app import make_app

    address = address_of(listener)  # now, since the server closes the socket as it stops
    with open_lanes(roster) as lanes:
        room = make_room(lanes.reviews)
        Job(lanes.hints, Analyst.warm_up, room.session.rules)
        room.session.seating.warm_up()
        app = make_app(room, lanes, FAST_PAUSE_MS if fast else PAUSE_MS, trusted)
        settings = uvicorn.Config(
            app,
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        server = uvicorn.Server(settings)
        # A daemon, so that not even a bot that hangs keeps the command from leaving.
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        with contextlib.suppress(KeyboardInterrupt):
            thread.start()
            if browse:
                _open_browser(address)
            while thread.is_alive():
                time.sleep(_GRACE_SECONDS)
        server.should_exit = True
    thread.join(_GRACE_SECONDS)
    if left_out := room.deals - len(room.reviews.graded()):
        notify(f"ferbl: deals left out of the grade, unreviewed or of earlier tables: {left_out:,}")
    return room.grade(address)


def _open_browser(address: str) -> None:
    """Open the page, unless only a text browser could, which would take over the terminal."""
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if has_display or sys.platform != "linux":
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
