"""The fork server, which imports Ferbl once and forks a supervisor from itself for each bot.

It is started afresh, never forked from the tournament, so it has never held a deal or a seed. It
runs no bot's code. All bots' processes descend from it, and so share its memory.
"""

import functools
import gc
import json
import os
import signal
import socket
import sys

import numpy as np

from ferbl_agents.bots import protocol
from ferbl_agents.bots.isolation import bot_server, forking, supervisor
from ferbl_env.core import Batch
from ferbl_env.game import Game
from ferbl_env.policy import draw_actions
from ferbl_env.rules import CALL, Rules

_REHEARSED_DEALS = 600
_RAISING = 0.3  # the weight of each raise in them, against 1 for a pass or a call


def main(control: socket.socket, caller: int, rules: Rules) -> None:
    """Serve requests until `control` closes or the process `caller` ends."""
    control.set_inheritable(False)
    forking.write_whole_lines()
    _rehearse(rules)
    _rehearse_simulating(rules)
    gc.freeze()  # or each child's collector would touch, and so copy, every page
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system reaps the supervisors
    forking.reply(control)
    for request, descriptors in forking.requests(control, caller):
        theirs, lifeline, log = descriptors
        serve = functools.partial(bot_server.serve, theirs, rules, request)
        watch = functools.partial(
            supervisor.supervise, serve, theirs, lifeline, log, request["log_bytes"], os.getpid()
        )
        forking.reply(control, pid=forking.fork(watch, [control.fileno()], descriptors))


def _rehearse(rules: Rules) -> None:
    """View made-up deals, so that children find the compiled code and the usual histories ready."""
    rng, deals = np.random.default_rng(0), min(rules.deals, rules.players)
    batch = Batch.draw(rules, _REHEARSED_DEALS // deals, rng)
    weights = np.where(np.arange(rules.num_actions) > CALL, _RAISING, 1.0)
    for _ in range(deals):
        rows = batch.rows
        while len(rows):
            for row, seat in zip(rows.tolist(), batch.seats(rows).tolist(), strict=True):
                protocol.view_json(0, batch.view(row, seat))
            chances = batch.observe(rows)[1] * weights
            actions = draw_actions(chances / chances.sum(axis=1, keepdims=True), rng)
            rows = rows[~batch.act(rows, actions)[1]]
        batch.deal(batch.rows)


def _rehearse_simulating(rules: Rules) -> None:
    """Use `Game` as a bot that searches does, so that it compiles nothing within its time limit."""
    real = Game(rules, seed=0)
    game = Game.from_view(real.view(real.seat), seed=0)
    game.view(game.seat).observation()
    game.state()
    game.apply(game.legal_actions()[0])


if __name__ == "__main__":
    # This process needed Ferbl's import path, which would break a program in another Python.
    descriptor, parent, options, os.environ["PYTHONPATH"] = sys.argv[1:]
    del sys.argv[1:]  # a bot may parse its arguments
    main(socket.socket(fileno=int(descriptor)), int(parent), Rules(**json.loads(options)))
