"""Networks on the raw observation, which play without the library that trained them."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from brute_force import BruteForce
from ferbl_agents import exploit, load, network_agent, save
from ferbl_agents.policies.networks import RawNetworkAgent, RawTanhNetworkAgent
from ferbl_env import Game, InputError, Rules, Tables, observation_layout

SAMPLES = Path(__file__).parents[1] / "samples" / "v2"
EXPECTED = json.loads((SAMPLES / "raw.json").read_text())  # as MaskablePPO gave them


@pytest.mark.parametrize("name", EXPECTED["probabilities"])
def test_samples_play_as_they_did(name):
    agent, game = load(SAMPLES / name), Game("heads-up", cards=EXPECTED["cards"])
    for action, expected in zip(EXPECTED["actions"], EXPECTED["probabilities"][name], strict=True):
        given = agent.probabilities(game.observe(game.seat)[None], game.mask()[None])
        np.testing.assert_allclose(given, [expected], atol=1e-5)
        game.apply(action)


def test_they_play_without_the_extras_and_a_missing_one_names_its_command():
    code = f"""
import sys
sys.modules.update(dict.fromkeys("torch stable_baselines3 sb3_contrib pyspiel open_spiel".split()))
from ferbl_agents import load
from ferbl_env import InputError, Tables
agent = load({str(SAMPLES / "raw-tanh.safetensors")!r})
print(agent.probabilities(*Tables(agent.rules, 5).reset()[:2]).shape)
for module in "ferbl_env.adapters.sb3", "ferbl_agents.sb3", "ferbl_env.adapters.openspiel":
    try:
        __import__(module)
    except ImportError as error:
        print(str(error).rpartition("run: ")[2])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines() == [
        "(5, 4)",
        *["pip install '.[sb3]'"] * 2,
        "pip install '.[openspiel]'",
    ]


@pytest.mark.parametrize("kind", [RawNetworkAgent, RawTanhNetworkAgent])
def test_exact_evaluation_asks_them_about_every_order_of_the_draw(kind):
    rules = Rules.preset("heads-up", ranks=4, suits=2, max_raise=1, max_raises=1)
    rng, sizes = np.random.default_rng(0), [observation_layout(rules).size, 8, rules.num_actions]
    layers = [
        (rng.normal(size=shape).astype(np.float32), np.zeros(shape[1], np.float32))
        for shape in (sizes[:2], sizes[1:])
    ]
    agent = kind(rules, layers)
    values, gains = BruteForce(rules, [agent] * 2).values_and_gains()
    result = exploit(agent)
    assert result.values == pytest.approx(values, abs=1e-6)
    assert result.gains == pytest.approx(gains, abs=1e-6)
    agent.ignores_draw_order = True  # untrue, and Ferbl's own classes are not spot-checked
    assert abs(exploit(agent).nash_conv - result.nash_conv) > 0.001  # so the order matters here


def test_a_zip_is_pointed_to_the_exporter(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", "{}")
    with pytest.raises(InputError, match=r"ferbl_agents\.sb3\.export"):
        load(tmp_path / "model.zip")


@pytest.mark.parametrize(
    ("activation", "function"), [("relu", lambda x: x.clip(0)), ("tanh", np.tanh)]
)
def test_plain_weights_make_an_agent_that_can_be_stored(activation, function, tmp_path):
    rng, step = np.random.default_rng(0), Tables("heads-up", 9, seed=0).reset()
    sizes = [(step.observation.shape[1], 5), (5, step.mask.shape[1])]
    layers = [(rng.normal(size=size), rng.normal(size=size[1])) for size in sizes]
    save(network_agent(layers, "heads-up", activation), tmp_path / "net")
    hidden = function(step.observation @ layers[0][0] + layers[0][1])
    weights = np.exp(hidden @ layers[1][0] + layers[1][1]) * step.mask
    found = load(tmp_path / "net").probabilities(*step[:2])
    np.testing.assert_allclose(found, weights / weights.sum(axis=1, keepdims=True), atol=1e-5)
    for wrong, words in [(layers[::-1], "wrong shape"), ([1], "pairs of"), ([], "missing")]:
        with pytest.raises(InputError, match=words):
            network_agent(wrong, "heads-up", activation)
