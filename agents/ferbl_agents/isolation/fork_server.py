"""The process that loads a bot once, and forks a player from itself for each sitting.

It is started afresh, never forked from the tournament, so it has never held a deal or a seed.
It takes a pid from the socket `control`, to end that player, or 0 and a new player's descriptors.
Its replies are lines of JSON.
"""

import contextlib
import gc
import json
import os
import resource
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from ferbl_agents.isolation import bot_process
from ferbl_agents.isolation.processes import PID_BYTES
from ferbl_agents.isolation.redaction import Viewer, redact_turns
from ferbl_agents.isolation.supervisor import die_with_parent
from ferbl_agents.play.bots import Player, bot_builder
from ferbl_agents.play.calls import has_hook
from ferbl_agents.play.seeding import seed_generators
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent, draw_actions
from ferbl_env.rules import CALL, Rules

_REHEARSED_DEALS = 600
_RAISING = 0.3  # the weight of each raise in them, against 1 for a pass or a call


def main(control: socket.socket, path: Path, class_name: str, rules: Rules, memory: int) -> None:
    def reply(**fields: object) -> None:
        control.sendall(json.dumps(fields).encode() + b"\n")

    control.set_inheritable(False)
    viewer = _rehearse(rules)
    _limit_memory(memory)
    reply()
    seed_generators(0)
    try:
        build = bot_builder(path, class_name, rules)
        trial = build()
    except InputError as error:
        reply(error=" ".join(str(error)[:2000].split()))
        return
    batched, hears_results = isinstance(trial, Agent), has_hook(trial, "end_deal")
    del trial
    reply(batched=batched, hears_results=hears_results, rss=psutil.Process().memory_info().rss)
    gc.freeze()  # or each player's collector would touch, and so copy, every page
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, PID_BYTES, 2)
        if not request:
            return
        if pid := int.from_bytes(request):
            reply(status=_end(pid))
        else:
            reply(pid=_fork(control, descriptors, build, rules, viewer))


def _rehearse(rules: Rules) -> Viewer:
    """View made-up deals, so that players find the compiled code and the usual histories ready."""
    viewer, rng = Viewer(rules), np.random.default_rng(0)
    deals = min(rules.deals, rules.players)
    streams = rng.integers(2**63, size=_REHEARSED_DEALS // deals, dtype=np.uint64)
    batch = Batch.start(rules, streams)
    for _ in range(deals):
        rows = batch.rows
        while len(rows):
            for seat in range(rules.players):
                turns = redact_turns(batch, rows[batch.seats(rows) == seat])
                list(viewer.views(turns, seat, [()] * len(turns), [None] * len(turns)))
            weights = batch.observe(rows)[1].astype(np.float64)
            weights[:, CALL + 1 :] *= _RAISING
            rows = rows[~batch.act(rows, draw_actions(weights, rng))[1]]
        batch.deal(batch.rows)
    return viewer


def _limit_memory(allowance: int) -> None:
    """On Linux an allocation past the limit fails. Elsewhere only the caller's watch applies."""
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + allowance
        if (current := resource.getrlimit(resource.RLIMIT_DATA)[0]) != resource.RLIM_INFINITY:
            limit = min(limit, current)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _fork(
    control: socket.socket,
    descriptors: list[int],
    build: Callable[[], Player],
    rules: Rules,
    viewer: Viewer,
) -> int:
    if not (pid := os.fork()):
        try:
            control.close()
            os.setpgid(0, 0)
            die_with_parent()
            bot_process.serve(descriptors[0], descriptors[1], build, rules, viewer)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


def _end(pid: int) -> int | None:
    """Kill a player and its group. Until it is reaped here, no other process can get its pid."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return None


if __name__ == "__main__":
    descriptor, file, name, options, allowance = sys.argv[1:]
    del sys.argv[1:]  # a bot may parse its arguments
    try:
        channel = socket.socket(fileno=int(descriptor))
        main(channel, Path(file), name, Rules(**json.loads(options)), int(allowance))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)  # without waiting for the bot's threads
