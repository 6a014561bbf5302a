"""Training in matches: opponents that stay and remember, and PPO with memory."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import load, save, values
from ferbl_agents.play.rollout import Rollout, draws_by_table
from ferbl_agents.policies.memory_network import MemoryNetwork, num_features_with_memory
from ferbl_env import CALL, InputError, Rules
from ferbl_env.core import Batch
from ferbl_env.views import rebuilt_end, rebuilt_state
from ferbl_experiments import train
from sampling import random_rules

MATCH = Rules.preset("heads-up", max_raise=1, max_raises=1, deals=10)
QUICK = {"tables": 64, "hidden": [16]}
SAMPLE = Path(__file__).parents[1] / "samples" / "v4" / "memory"


def any_network(rules):
    shape = (num_features_with_memory(rules), rules.num_actions)
    weights = np.random.default_rng(0).normal(0, 0.3, shape).astype(np.float32)
    return MemoryNetwork(rules, [(weights, np.zeros(shape[1], np.float32))])


@pytest.mark.parametrize("seed", range(8))
def test_a_network_plays_the_same_from_views_and_results_alone(seed):
    rules = random_rules(random.Random(seed), players=2 + seed % 7).replace(deals=8)
    rng, network = np.random.default_rng(seed), any_network(rules)
    batch, public = Batch.draw(rules, 1, rng), Batch.draw(rules, 1, rng)
    lineup = np.zeros((1, rules.players), int)
    rollout, twin = (
        Rollout.between(batch, [network], lineup),
        network.take_seat(public, lineup == 0),
    )

    def compare(turns):
        public.states[:] = rebuilt_state(batch.view(0, int(turns.seats[0])), rng)
        np.testing.assert_allclose(twin.probabilities(turns.rows), turns.probabilities, atol=1e-6)

    for _ in range(rules.deals):
        rollout.end_deal(rewards := rollout.play(draws_by_table(batch, rng), compare))
        public.states[:] = rebuilt_end(rules, batch.result(0, rewards[0].tolist()))
        twin.end_deal(rewards)
        batch.deal(batch.rows)


def test_memory_learns_whom_to_bluff(tmp_path):
    """One rival passes to every bet and the other calls, and only a bet tells them apart."""
    won, rules = {}, MATCH.replace(max_raise=4)
    for memory in ("yes", "no"):
        settings = {"memory": memory, "hidden": [32], "learning_rate": 0.01}
        run = train(
            "ppo",
            rules,
            out=tmp_path / memory,
            steps=600_000,
            opponents=["pass", "call"],
            settings=settings,
        )
        won[memory] = np.mean(
            [values([run.agent, r], rules, deals=20_000)[0] for r in ("pass", "call")]
        )
    assert won["yes"] > won["no"] + 0.05


class Counter:
    """It fails unless it is told of every deal of its match."""

    def start_match(self, rules, seat):
        self.deals = 0

    def end_deal(self, result):
        self.deals += 1

    def act(self, view):
        assert self.deals == view.deal
        return random.choice(view.legal_actions)


@pytest.mark.parametrize("learner", ["ppo", "dqn", "nfsp"])
def test_bots_keep_their_memory_and_a_run_resumes_exactly(learner, tmp_path):
    def run(folder, steps, **more):
        opponents = {Counter(): 1, "population": 2, "adaptive": 1}
        return train(
            learner,
            MATCH,
            out=tmp_path / folder,
            steps=steps,
            opponents=opponents,
            settings=QUICK,
            **more,
        )

    first = run("parts", 1)
    parts, whole = run("parts", first.steps + 1, resume=True), run("whole", first.steps + 1)
    np.testing.assert_equal(parts.agent.arrays(), whole.agent.arrays())
    assert isinstance(whole.agent, MemoryNetwork) == (learner == "ppo")
    assert whole.as_dict()["versions"]["population"] == 1


@pytest.mark.parametrize(
    ("rules", "opponents", "remembers"),
    [
        (MATCH, [], True),
        (MATCH.replace(deals=1), ["tight"], False),
        (Rules.preset("hungarian"), ["tight"], False),
        (Rules.preset("hungarian", deals=20), [], False),
        (Rules.preset("hungarian", deals=20), ["tight"], True),
    ],
)
def test_when_ppo_has_memory_by_default(rules, opponents, remembers):
    from ferbl_agents.learners.ppo import PPO

    learner = PPO(
        rules,
        PPO.SETTINGS(tables=8, pool=1, pool_interval=1),
        0,
        [load(o, rules) for o in opponents],
    )
    for _ in range(3):
        learner.update()
    assert isinstance(learner.agent(), MemoryNetwork) == remembers


def test_memory_needs_a_match(tmp_path):
    with pytest.raises(InputError, match="memory needs matches"):
        train("ppo", out=tmp_path, steps=1, settings={"memory": "yes"})


def test_a_stored_network_plays_in_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(any_network(MATCH), "net.safetensors")
    for line in (
        "tournament net.safetensors tight --episodes 20",
        "rank net.safetensors population population-3 --samples 200",
        "exploit net.safetensors --samples 100",
        "check net.safetensors",
        "advise net.safetensors --cards 'Ah Kh'",
        "chart net.safetensors",
        "train ppo --opponents net.safetensors --init net.safetensors --out run --steps 1 "
        "--setting tables=8 --setting init_deals=100",
    ):
        outcome = ferbl(line)
        assert outcome.status == 0, outcome.err
    assert "is a bot" in ferbl("solve --out s --against net.safetensors --belief 1").err
    assert "learns only during a match" in ferbl("tournament run tight --deals 1 --episodes 20").err


def test_a_stored_run_plays_as_it_did_and_goes_on(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "run")
    bot = load(tmp_path / "run")
    cards = np.array([[[0, 5, 10, 15], [28, 25, 22, 19]]])
    batch = Batch.on_cards(bot.rules, cards)
    seat = bot.take_seat(batch, np.ones((1, 2), bool))
    for action in (CALL + 1, CALL, CALL, CALL + 1, CALL):
        batch.act(batch.rows, [action])
    seat.end_deal(np.zeros((1, 2)))
    batch.deal(batch.rows, shuffled=False)
    answers = seat.probabilities(batch.rows)[0]
    np.testing.assert_allclose(answers, np.loadtxt(SAMPLE / "answers.txt"), atol=1e-5)
    stored = train("ppo", out=tmp_path / "run", steps=1, resume=True).steps
    assert train("ppo", out=tmp_path / "run", steps=stored + 1, resume=True).steps > stored > 1
