"""Decisions a second on one core, beside other libraries' Leduc poker.

Every loop plays random legal actions and gets an observation and a mask for each decision.
Needs the `bench` extra. Run it on an idle machine: `python experiments/studies/speed.py`.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

if hasattr(os, "sched_setaffinity"):  # before any library starts its threads
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax
import numpy as np
import pgx.experimental
from open_spiel.python import rl_environment
from pettingzoo.classic import leduc_holdem_v4

import ferbl_env.jax
from ferbl_env import Game, Rules, Tables, random_actions
from machine import Loop, describe_machine, rates

SEED = 0
TABLES = 4096
EPISODES, SCANNED_STEPS = 200, 20
VARIANTS = [Rules.preset("czech"), Rules.preset("czech", players=8), Rules.preset("austrian")]

FIRST_STEP = """
import resource, sys, numpy as np, ferbl_env
tables, rng = ferbl_env.Tables("czech", int(sys.argv[1]), seed=0), np.random.default_rng(0)
step = tables.reset()
for _ in range(3):
    step = tables.step(ferbl_env.random_actions(step.mask, rng))
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def tables_loop(rules: Rules) -> Loop:
    tables, rng = Tables(rules, TABLES, seed=SEED), np.random.default_rng(SEED)
    step = tables.reset()

    def loop() -> int:
        nonlocal step
        step = tables.step(random_actions(step.mask, rng))
        return TABLES

    return loop


def jax_loop(game: Any) -> Loop:
    """Return a loop of one `scan`, which keeps every observation."""
    step = jax.vmap(pgx.experimental.auto_reset(game.step, game.init))

    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        choosing, dealing = jax.random.split(key)
        actions = pgx.experimental.act_randomly(choosing, state.legal_action_mask)
        state = step(state, actions, jax.random.split(dealing, TABLES))
        return jax.lax.optimization_barrier(state), None  # so that no observation is left out

    def scanned(state: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, 1 + SCANNED_STEPS)
        return jax.lax.scan(advance, state, keys[1:])[0], keys[0]

    scan, key = jax.jit(scanned), jax.random.PRNGKey(SEED)
    state = jax.jit(jax.vmap(game.init))(jax.random.split(key, TABLES))

    def loop() -> int:
        nonlocal state, key
        state, key = jax.block_until_ready(scan(state, key))
        return SCANNED_STEPS * TABLES

    return loop


def game_loop(rules: Rules) -> Loop:
    game, choose = Game(rules, seed=SEED), random.Random(SEED).choice

    def loop() -> int:
        decisions = 0
        for _ in range(EPISODES):
            game.reset()
            while not game.done:
                game.observe(game.seat)
                game.mask()
                game.apply(choose(game.legal_actions()))
                decisions += 1
        return decisions

    return loop


def open_spiel_loop() -> Loop:
    game, choose = rl_environment.Environment("leduc_poker"), random.Random(SEED).choice
    game.seed(SEED)

    def loop() -> int:
        decisions = 0
        for _ in range(EPISODES):
            step = game.reset()
            while not step.last():
                seen = step.observations
                step = game.step([choose(seen["legal_actions"][seen["current_player"]])])
                decisions += 1
        return decisions

    return loop


def aec_loop(game: Any) -> Loop:
    choose = random.Random(SEED).choice
    game.reset(seed=SEED)

    def loop() -> int:
        decisions = 0
        for _ in range(EPISODES):
            game.reset()
            for _ in game.agent_iter():
                seen, _, terminated, truncated, _ = game.last()
                if terminated or truncated:
                    game.step(None)
                else:
                    game.step(choose(seen["action_mask"].nonzero()[0].tolist()))
                    decisions += 1
        return decisions

    return loop


def fresh_process(tables: int, cache: str) -> dict[str, float]:
    """Return the time and peak memory of a process that imports Ferbl and takes three steps."""
    start = time.perf_counter()
    kilobytes = subprocess.check_output(
        [sys.executable, "-c", FIRST_STEP, str(tables)],
        env={**os.environ, "NUMBA_CACHE_DIR": cache},
    )
    seconds = time.perf_counter() - start
    return {"seconds": round(seconds, 2), "gigabytes": round(int(kilobytes) * 1024 / 1e9, 2)}


def main() -> None:
    results: dict[str, Any] = {
        "unit": "decisions a second",
        "seed": SEED,
        **describe_machine("pgx", "jax", "open_spiel", "pettingzoo"),
    }
    leduc = jax_loop(pgx.make("leduc_holdem"))
    contests: list[tuple[str, Callable[[Rules], Loop], Loop]] = [
        ("Tables", tables_loop, leduc),
        ("JAX", lambda rules: jax_loop(ferbl_env.jax.make(rules)), leduc),
        ("Game", game_loop, open_spiel_loop()),
        ("AEC", lambda rules: aec_loop(ferbl_env.env(rules)), aec_loop(leduc_holdem_v4.env())),
    ]
    for name, ours, peer in contests:
        speeds = rates({"peer": peer, **{str(rules): ours(rules) for rules in VARIANTS}})
        results[name] = {
            loop: {"rate": rate, "ratio": round(rate / speeds["peer"], 1)}
            for loop, rate in speeds.items()
        }
    with tempfile.TemporaryDirectory() as cache:
        results["first start"] = fresh_process(TABLES, cache)
        results["later start"] = fresh_process(TABLES, cache)
        results["a million games"] = fresh_process(1_000_000, cache)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
