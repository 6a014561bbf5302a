"""Self-play PPO wholly inside `jit`, with several seeds under `vmap`, as in PureJaxRL.

It needs the extra `jax`, and optax. Each seed's network is stored in `runs/jax`, and measured.
"""

import itertools
import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from ferbl_agents import exploit, network_agent, save, values
from ferbl_env.jax import State, make

SEEDS, TABLES, STEPS, UPDATES, MINIBATCHES = 2, 512, 32, 400, 8
HIDDEN, LEARNING_RATE, GAE_LAMBDA, CLIP, BARRIER = (64, 64), 4e-3, 0.5, 0.2, 0.025
HEURISTICS = ("tight", "loose", "bluffer", "equity")
FOLDER = Path("runs/jax")

Layers = list[tuple[Array, Array]]
env = make("heads-up")
schedule = optax.linear_schedule(LEARNING_RATE, 0, UPDATES * MINIBATCHES)
optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule, b1=0.5))


class Turn(NamedTuple):
    observation: Array
    mask: Array
    seat: Array
    action: Array
    log_chance: Array
    value: Array
    rewards: Array  # by seat
    done: Array


def new_layers(key: Array) -> Layers:
    sizes = [*env.observation_shape, *HIDDEN, env.num_actions + 1]  # the last output is the value
    shapes = list(itertools.pairwise(sizes))
    keys, scales = jax.random.split(key, len(shapes)), [*[1.4] * len(HIDDEN), 0.01]
    return [
        (jax.nn.initializers.orthogonal(scale)(key, shape), jnp.zeros(shape[1]))
        for key, shape, scale in zip(keys, shapes, scales, strict=True)
    ]


def forward(layers: Layers, signal: Array, mask: Array) -> tuple[Array, Array]:
    """Return the actions' log-probabilities, and the value."""
    for depth, (weight, bias) in enumerate(layers):
        signal = (jax.nn.relu(signal) if depth else signal) @ weight + bias
    return jax.nn.log_softmax(jnp.where(mask, signal[..., :-1], -1e9)), signal[..., -1]


def play(layers: Layers, state: State, key: Array) -> tuple[State, Turn]:
    """Take one turn at one table, and deal again if that ends its episode."""
    choosing, dealing = jax.random.split(key)
    seen = state.observation, state.legal_action_mask
    log_chances, value = forward(layers, *seen)
    action = jax.random.categorical(choosing, log_chances)
    after = env.step(state, action)
    chosen = state.current_player, action, log_chances[action], value
    turn = Turn(*seen, *chosen, after.rewards, after.terminated)
    return jax.lax.cond(after.terminated, lambda: env.init(dealing), lambda: after), turn


def advantages_of(turns: Turn) -> tuple[Array, Array]:
    """Return one table's advantages, and which of its turns came before the end of an episode."""

    def step_back(later: tuple[Array, Array], turn: Turn) -> tuple[Any, Any]:
        returns, has_end = turn.rewards + later[0] * ~turn.done, later[1] | turn.done
        advantage = returns[turn.seat] - turn.value
        returns = returns.at[turn.seat].set(turn.value + GAE_LAMBDA * advantage)
        return (returns, has_end), (advantage, has_end)

    last = jnp.zeros(env.num_players), jnp.bool_(False)
    advantages, has_end = jax.lax.scan(step_back, last, turns, reverse=True)[1]
    return advantages, has_end


def loss(layers: Layers, turns: Turn, advantages: Array, has_end: Array) -> Array:
    log_chances, value = forward(layers, turns.observation, turns.mask)
    chosen = (log_chances * jax.nn.one_hot(turns.action, env.num_actions)).sum(axis=-1)
    ratio = jnp.exp(chosen - turns.log_chance)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    # Unlike a bonus for entropy, a log barrier still pulls on a move that is almost never made.
    barrier = log_chances.mean(axis=-1, where=turns.mask)
    error = value - turns.value - advantages
    return jnp.mean(has_end * (error**2 / 4 - gain - BARRIER * barrier))


def learn(learner: tuple[Layers, Any], minibatch: Any) -> tuple[tuple[Layers, Any], None]:
    layers, moments = learner
    changes, moments = optimiser.update(jax.grad(loss)(layers, *minibatch), moments)
    return (optax.apply_updates(layers, changes), moments), None


def update(run: tuple[Any, State], key: Array) -> tuple[tuple[Any, State], None]:
    learner, states = run
    play_all = jax.vmap(lambda state, key: play(learner[0], state, key))
    states, turns = jax.lax.scan(play_all, states, jax.random.split(key, (STEPS, TABLES)))
    batch = turns, *jax.vmap(advantages_of, 1, 1)(turns)
    # Tables are independent, so slices of time serve as minibatches without shuffling.
    minibatches = jax.tree.map(lambda each: each.reshape(MINIBATCHES, -1, *each.shape[2:]), batch)
    return (jax.lax.scan(learn, learner, minibatches)[0], states), None


def train(key: Array) -> Layers:
    starting, dealing, playing = jax.random.split(key, 3)
    layers, states = new_layers(starting), jax.vmap(env.init)(jax.random.split(dealing, TABLES))
    run = (layers, optimiser.init(layers)), states
    trained: Layers = jax.lax.scan(update, run, jax.random.split(playing, UPDATES))[0][0][0]
    return trained


if __name__ == "__main__":
    if FOLDER.exists():
        sys.exit(f"{FOLDER} exists; move it away first")
    networks = jax.jit(jax.vmap(train))(jax.random.split(jax.random.key(0), SEEDS))
    for seed in range(SEEDS):
        *hidden, (weight, bias) = [(weight[seed], bias[seed]) for weight, bias in networks]
        agent = network_agent([*hidden, (weight[:, :-1], bias[:-1])], env.rules)
        save(agent, path := FOLDER / f"seed-{seed}.safetensors")
        print(f"{path}: its exploitability is {exploit(path).exploitability:.3f}.")
        for rival in HEURISTICS:
            won = (values([agent, rival])[0] + values([rival, agent])[1]) / 2
            print(f"It wins {won:.3f} visos a deal from {rival}.")
