"""The fork server, which loads a bot once and forks a process from itself for each seat.

It is started afresh, never forked from the tournament, so it has never held a deal or a seed.
It reads a pid from the socket `control`, to end that process, or 0 and a new one's descriptors.
Its replies are lines of JSON.

Threads and GPU contexts do not survive a fork. So it reports how far the bot could be loaded
before any appeared, and the caller then replaces it with a server that loads no further.
"""

import contextlib
import functools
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
from numba.np.ufunc.parallel import threading_layer

from ferbl_agents.evaluation.spot_checks import DECLARATIONS, declares
from ferbl_agents.isolation import bot_process
from ferbl_agents.isolation.processes import PID_BYTES, Preload
from ferbl_agents.isolation.supervisor import die_with_parent
from ferbl_agents.play.bots import Player, bot_builder, hooks_of
from ferbl_agents.play.imports import BotImports
from ferbl_agents.play.rollout import Rollout, Step, draws_in_turn
from ferbl_agents.play.seeding import seed_generators
from ferbl_env.arrays import Bools, Floats
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent
from ferbl_env.rules import CALL, Rules

_REHEARSED_DEALS = 600
_RAISING = 0.3  # the weight of each raise in them, against 1 for a pass or a call


def main(
    control: socket.socket, path: Path, class_name: str, rules: Rules, memory: int, preload: int
) -> None:
    """Load the bot as far as `preload` says, and then serve requests until `control` closes."""

    def reply(**fields: object) -> None:
        control.sendall(json.dumps(fields).encode() + b"\n")

    @functools.cache
    def load() -> Callable[[], Player]:
        seed_generators(0)
        return bot_builder(path, class_name, rules)

    control.set_inheritable(False)
    _rehearse(rules)
    _limit_memory(memory)
    reply()
    with BotImports(path.absolute().parent):
        try:
            reply(**_preload(load, preload))
        except InputError as error:
            reply(error=" ".join(str(error)[:2000].split()))
            return
        gc.freeze()  # or each child's collector would touch, and so copy, every page
        while True:
            request, descriptors, _, _ = socket.recv_fds(control, PID_BYTES, 2)
            if not request:
                return
            if pid := int.from_bytes(request):
                reply(status=_end(pid))
            else:
                reply(pid=_fork(control, descriptors, load, rules))


def _preload(load: Callable[[], Callable[[], Player]], wanted: int) -> dict[str, object]:
    """Run the file and build a trial instance, as far as `wanted`, and return what that shows."""
    before, safe, facts = _fork_hazards(), Preload.NOTHING, dict[str, object]()
    if wanted >= Preload.FILE:
        load()
        safe = Preload.FILE if _fork_hazards() <= before else safe
    if wanted >= Preload.TRIAL:
        trial = load()()
        safe = Preload.TRIAL if safe and _fork_hazards() <= before else safe
        facts = {"batched": isinstance(trial, Agent), "hooks": hooks_of(trial)}
        facts["declarations"] = [name for name in DECLARATIONS if declares(trial, name)]
        del trial
    return {**facts, "safe": safe, "rss": psutil.Process().memory_info().rss}


def _fork_hazards() -> set[str]:
    """Name all that this process holds which a forked child would lack, or could not use."""
    process = psutil.Process()
    hazards = {f"thread {number}" for number in range(process.num_threads())}
    hazards |= {f"process {child.pid}" for child in process.children()}
    files = (os.path.realpath(link) for link in Path("/proc/self/fd").glob("*"))
    hazards |= {file for file in files if file.startswith("/dev/nvidia")}
    # Once started, GNU OpenMP ends a forked child even if it has no threads.
    with contextlib.suppress(ValueError):
        hazards.add(threading_layer())
    return hazards


class _Rehearser:
    """An agent that plays at random, and raises less often than it calls."""

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        weights = masks.astype(np.float64)
        weights[:, CALL + 1 :] *= _RAISING
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _rehearse(rules: Rules) -> None:
    """View made-up deals, so that children find the compiled code and the usual histories ready."""
    rng, deals = np.random.default_rng(0), min(rules.deals, rules.players)
    batch = Batch.draw(rules, _REHEARSED_DEALS // deals, rng)
    lineup = np.zeros((len(batch), rules.players), np.int64)

    def view(step: Step) -> None:
        for row, seat in zip(step.rows.tolist(), step.seats.tolist(), strict=True):
            batch.view(row, seat)

    for _ in range(deals):
        Rollout.between(batch, [_Rehearser()], lineup).play(draws_in_turn(rng), before=view)
        batch.deal(batch.rows)


def _limit_memory(allowance: int) -> None:
    """Make an allocation past the limit fail on Linux. Elsewhere the caller only watches."""
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + allowance
        if (current := resource.getrlimit(resource.RLIMIT_DATA)[0]) != resource.RLIM_INFINITY:
            limit = min(limit, current)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _fork(
    control: socket.socket,
    descriptors: list[int],
    load: Callable[[], Callable[[], Player]],
    rules: Rules,
) -> int:
    if not (pid := os.fork()):
        try:
            control.close()
            os.setpgid(0, 0)
            die_with_parent()
            bot_process.serve(descriptors[0], descriptors[1], load, rules)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    for descriptor in descriptors:
        os.close(descriptor)
    return pid


def _end(pid: int) -> int | None:
    """Kill a child and its group. Until it is reaped here, no other process can get its pid."""
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return None


if __name__ == "__main__":
    descriptor, file, name, options, allowance, stage = sys.argv[1:]
    del sys.argv[1:]  # a bot may parse its arguments
    try:
        channel = socket.socket(fileno=int(descriptor))
        main(channel, Path(file), name, Rules(**json.loads(options)), int(allowance), int(stage))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)  # without waiting for the bot's threads
