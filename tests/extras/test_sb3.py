import functools

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecMonitor, VecNormalize

from commands import ferbl
from ferbl_agents import exploit, load
from ferbl_agents.sb3 import export
from ferbl_env import InputError, Rules, Tables, observation_layout, random_actions
from ferbl_env.adapters.sb3 import FerblVecEnv
from sampling import PRESET_NAMES

SMALL = Rules.preset("heads-up", ranks=4, max_raise=1, max_raises=2)
untrained = functools.partial(MaskablePPO, n_steps=32, seed=0)


def play(envs, seed, steps):
    envs.seed(seed)
    rng, outcomes = np.random.default_rng(0), [envs.reset()]
    for _ in range(steps):
        outcomes.append(envs.step(random_actions(get_action_masks(envs), rng)))
    return outcomes


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_a_table_that_ends_restarts_in_the_same_step(preset):
    envs, layout = FerblVecEnv(16, preset, strict=True), observation_layout(preset)
    ends = 0
    for observations, rewards, dones, infos in play(envs, 0, 60)[1:]:
        assert (rewards.dtype, dones.dtype) == (np.float32, bool)
        for observation, done, info in zip(observations, dones, infos, strict=True):
            assert observation in envs.observation_space
            assert ("terminal_observation" in info) == done
            if done:
                ends += 1
                assert info["TimeLimit.truncated"] is False
                assert not info["terminal_observation"][layout.to_act].any()
                assert not observation[layout.second_cards].any() or preset != "heads-up"
                assert not np.array_equal(observation, info["terminal_observation"])
    assert ends > 50


def test_one_seed_repeats_a_run_and_others_share_nothing():
    envs = FerblVecEnv(4, "heads-up")
    first = play(envs, 0, 30)
    np.testing.assert_equal(play(envs, 0, 30), first)
    streams = {
        b"".join(step[0][table].tobytes() for step in play(envs, seed, 30)[1:])
        for seed in range(3)
        for table in range(4)
    }
    assert len(streams) == 12
    assert not np.array_equal(envs.reset(), envs.reset())


def test_episodes_pay_the_exact_value_even_those_without_a_decision():
    rules = Rules(players=3, ante=2)  # where the first seat passes, the second may never act
    envs, rng = FerblVecEnv(10_000, rules, seat=1), np.random.default_rng(0)
    envs.seed(0)
    envs.reset()
    returns, ended = np.zeros((3, 10_000)), np.zeros(10_000, int)
    while ended.min() < 2:
        _, rewards, dones, _ = envs.step(random_actions(envs.action_masks(), rng))
        returns[np.minimum(ended, 2), np.arange(10_000)] += rewards
        ended += dones
    for episode in returns[:2]:  # the one after `reset`, and the one after a restart
        margin = 4 * episode.std() / 100
        assert episode.mean() == pytest.approx(exploit("random", rules).values[1], abs=margin)


def test_the_rest_of_the_interface():
    envs = FerblVecEnv(4, "heads-up", seat=0, render_mode="rgb_array")
    with pytest.raises(InputError, match="reset"):
        envs.step(np.zeros(4, int))
    envs.reset()
    assert envs.reset_infos == [{"seat": 0, "illegal": False}] * 4
    assert envs.render().ndim == 3
    assert envs.get_attr("action_space", [0, 2]) == [envs.action_space] * 2
    assert envs.env_method("action_masks", indices=1)[0].tolist() == [False, True, True, True]
    assert not envs.has_attr("nothing")
    with pytest.warns(UserWarning, match="Illegal actions are replaced"):
        infos = envs.step(np.array([0, 1, 1, 1]))[3]
    assert [info["illegal"] for info in infos] == [True, False, False, False]
    with pytest.raises(InputError, match="cannot be set"):
        envs.set_attr("rules", "czech")
    with pytest.raises(InputError, match="unknown method"):
        envs.env_method("reset")
    with pytest.raises(InputError, match="takes no arguments"):
        envs.env_method("render", "human", indices=0)


def test_text_is_rendered_for_every_table():
    envs = FerblVecEnv(2, "heads-up", render_mode="ansi")
    envs.reset()
    first, second = envs.env_method("render")
    assert envs.render() == f"{first}\n\n{second}"
    assert "pot" in first.lower()


def test_maskable_ppo_beats_random_and_enters_every_measurement(tmp_path):
    envs = VecMonitor(FerblVecEnv(256, SMALL, strict=True))
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 4, "learning_rate": 1e-3}
    model = MaskablePPO("MlpPolicy", envs, seed=1, **settings).learn(30_000)
    file = tmp_path / "sb3.safetensors"
    export(model, file)
    winner = ferbl(f"tournament {file} random --episodes 20000 --json").json["agents"][0]
    assert (winner["name"], winner["faults"]) == ("sb3", 0)
    assert winner["ci95"][0] > 0.5

    measured = ferbl(f"exploit {file} --json").json
    assert measured["exact"]
    assert measured["nash_conv"] < exploit("random", SMALL).nash_conv
    value = (exploit([file, "random"]).values[0] + exploit(["random", file]).values[1]) / 2
    mean, deviation = evaluate_policy(model, envs, n_eval_episodes=10_000, deterministic=False)
    assert mean == pytest.approx(value, abs=4 * float(deviation) / 100)


@pytest.mark.parametrize(
    ("preset", "architecture"),
    [
        ("czech", {}),
        ("austrian", {"net_arch": {"pi": [32, 16, 8], "vf": [4]}, "activation_fn": torch.nn.ReLU}),
        ("hungarian", {"net_arch": [], "share_features_extractor": False}),
    ],
)
def test_the_stored_agent_has_the_models_own_distribution(preset, architecture, tmp_path):
    model = untrained("MlpPolicy", FerblVecEnv(2, preset), policy_kwargs=architecture)
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(std=0.3)
    export(model, tmp_path / "agent")
    agent, tables, rng = load(tmp_path / "agent"), Tables(preset, 1500, 0), np.random.default_rng(0)
    step = tables.reset()
    for _ in range(12):
        step = tables.step(random_actions(step.mask, rng))
    theirs = model.policy.get_distribution(torch.tensor(step.observation), step.mask)
    ours = agent.probabilities(step.observation, step.mask)
    np.testing.assert_allclose(ours, theirs.distribution.probs.detach(), atol=1e-5)
    uniform = step.mask / step.mask.sum(axis=1, keepdims=True)
    assert uniform.max(axis=1).mean() + 0.05 < ours.max(axis=1).mean() < 0.95  # mixed, unevenly


def test_the_rules_come_from_the_environment_or_the_caller(tmp_path):
    model = untrained("MlpPolicy", gymnasium.make("ferbl_env:Ferbl-v0", rules=SMALL), n_steps=64)
    assert export(model, tmp_path / "agent").rules == SMALL
    with pytest.raises(InputError, match="exists already"):
        export(model, tmp_path / "agent")
    with pytest.raises(InputError, match="made for ranks=4, but these rules have ranks=5"):
        export(model, tmp_path / "other", SMALL.replace(ranks=5))
    model.env = None  # as after loading it
    with pytest.raises(InputError, match="give the rules"):
        export(model, tmp_path / "other")
    with pytest.raises(InputError, match="not those of czech"):
        export(model, tmp_path / "other", "czech")
    assert export(model, tmp_path / "agent", SMALL, overwrite=True).rules == SMALL


def test_what_would_play_differently_is_refused(tmp_path):
    class OwnExtractor(FlattenExtractor):
        pass

    class OwnPolicy(MaskableActorCriticPolicy):
        pass

    def model(policy="MlpPolicy", wrap=lambda envs: envs, **architecture):
        return untrained(policy, wrap(FerblVecEnv(2, SMALL)), policy_kwargs=architecture)

    diverged, altered, detached = model(), model(), model(wrap=VecNormalize).learn(1)
    diverged.policy.action_net.bias.data[0] = torch.nan
    altered.policy.mlp_extractor.policy_net.append(torch.nn.LayerNorm(64))
    detached.env = detached._vec_normalize_env = None
    for refused, message in [
        ("model.zip", "takes a MaskablePPO model"),
        (PPO("MlpPolicy", FerblVecEnv(2, SMALL)), "takes a MaskablePPO model"),
        (model(activation_fn=torch.nn.GELU), "activation GELU cannot be exported, only Tanh or"),
        (model(features_extractor_class=OwnExtractor), "extractor OwnExtractor cannot"),
        (model(OwnPolicy), "policy OwnPolicy cannot"),
        (model(wrap=VecNormalize), "VecNormalize"),
        (detached, "VecNormalize"),
        (model(wrap=lambda envs: VecFrameStack(envs, 2)), "behind a wrapper"),
        (altered, "only the layers that net_arch builds"),
        (diverged, "diverged"),
    ]:
        with pytest.raises(InputError, match=message):
            export(refused, tmp_path / "agent", SMALL)
    assert not list(tmp_path.iterdir())
    export(model(wrap=lambda envs: VecNormalize(envs, norm_obs=False)), tmp_path / "agent")
