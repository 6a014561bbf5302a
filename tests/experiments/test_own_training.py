"""Warm starts, weighted opponents, PSRO, and learners that users write."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

from commands import ferbl
from ferbl_agents import Learner, Mixture, Settings, exploit, load, values
from ferbl_agents.learners.psro import PSRO, PSROSettings
from ferbl_agents.policies.networks import RawNetworkAgent
from ferbl_agents.policies.stored import as_stored
from ferbl_env import InputError, Rules, Tables, observation_layout
from ferbl_env.policy import random_actions
from ferbl_experiments import train, train_seeds
from ferbl_experiments.config_files import parse_assignments
from ferbl_experiments.training import assessment
from ferbl_experiments.training.assessment import Assessment

TINY = Rules.preset("heads-up", ranks=4, suits=3, max_raise=1)
FLAGS = "--rules heads-up --set ranks=4 --set suits=3 --set max_raise=1"
EXAMPLE = Path(__file__).parents[2] / "agents" / "examples" / "own_learner.py"
SEEN = Tables(TINY, 200, seed=0).reset()[:2]
STILL = {"learning_rate": 0, "tables": 64}


def same(first, second):
    arrays, others = (as_stored(run.agent, {}).arrays for run in (first, second))
    return arrays.keys() == others.keys() and all(
        np.array_equal(arrays[name], others[name]) for name in arrays
    )


class Counting:
    def __init__(self):
        self.asked = 0

    def probabilities(self, observations, masks):
        self.asked += len(masks)
        return load("call").probabilities(observations, masks)


class Drifting(Learner):
    """Uses each kind of state that a user's learner might."""

    def set_up(self):
        self.layer = torch.nn.Linear(observation_layout(self.rules).size, self.rules.num_actions)
        self.optimiser = torch.optim.SGD(self.layer.parameters(), 0.1, momentum=0.9)
        self.tables = Tables(self.rules, 8, seed=1)
        self.masks = self.tables.reset().mask

    def update(self):
        step = self.tables.step(random_actions(self.masks, self.rng))
        self.optimiser.zero_grad()
        (self.layer(torch.from_numpy(step.observation)) * torch.randn(1)).mean().backward()
        self.optimiser.step()
        self.optimiser.param_groups[0]["lr"] *= 0.9
        self.masks, self.steps = step.mask, self.steps + 8
        return {"losses/none": 0}

    def agent(self):
        weight, bias = (part.detach().numpy().copy() for part in self.layer.parameters())
        return RawNetworkAgent(self.rules, [(weight.T, bias)])


@pytest.mark.parametrize("learner", ["ppo", "dqn", "nfsp", "deep-cfr"])
def test_a_run_starts_from_weights_that_fit(learner, tmp_path):
    first = train(learner, TINY, out=tmp_path / "a", steps=3000)
    second = train(learner, out=tmp_path / "b", steps=1, init=first.folder, settings=STILL, seed=1)
    assert second.rules == TINY
    assert same(first, second)


def test_ppo_has_other_defaults_against_opponents_and_yields_to_what_is_given(tmp_path):
    alone = train("ppo", TINY, out=tmp_path / "a", steps=1, settings=STILL).settings
    among = train("ppo", TINY, out=tmp_path / "b", steps=1, settings=STILL, opponents=["call"])
    assert (alone["magnet"], among.settings["magnet"], among.settings["tables"]) == (0.03, 0, 64)


def test_a_run_imitates_any_other_agent_and_resumes_without_it(tmp_path):
    teacher = tmp_path / "teacher.py"
    teacher.write_text(
        "from ferbl_agents import load\n"
        "class Tight:\n"
        "    def __init__(self, rules):\n"
        "        self.probabilities = load('tight', rules).probabilities\n"
        "    def probabilities(self): ...\n"
    )
    settings = STILL | {"init_deals": 150_000}
    run = train(
        "ppo", TINY, out=tmp_path / "a", steps=1, init=f"{teacher}:Tight", settings=settings
    )
    gaps = run.agent.probabilities(*SEEN) - load("tight", TINY).probabilities(*SEEN)
    assert np.abs(gaps).mean() < 0.03
    teacher.unlink()
    assert same(run, train("ppo", out=run.folder, steps=500, resume=True))


def test_opponents_are_drawn_by_their_weights_and_winnings_are_logged(tmp_path, monkeypatch):
    often, seldom = Counting(), Counting()
    with monkeypatch.context() as patch:
        patch.setattr("ferbl_experiments.training.runner.assess", lambda *_: Assessment({}))
        train("ppo", TINY, out=tmp_path / "a", steps=20_000, opponents={often: 4, seldom: 1})
    assert often.asked / seldom.asked == pytest.approx(4, rel=0.1)

    monkeypatch.setattr(assessment, "DEALS", 6000)
    line = f"train dqn {FLAGS} --opponents pass,raise --weights 1,0 --steps 1 --out {tmp_path}/b"
    logged = ferbl(f"{line} --json").json["assessment"]
    expected = [
        values(table, TINY) for table in ([f"{tmp_path}/b", "pass"], ["pass", f"{tmp_path}/b"])
    ]
    assert logged["winnings/opponents"] == pytest.approx(
        (expected[0][0] + expected[1][1]) / 2, abs=0.05
    )
    assert logged["opponents/1 pass"] == pytest.approx(logged["winnings/opponents"], abs=0.05)
    assert logged["opponents/2 raise"] != logged["opponents/1 pass"]


def test_a_run_against_an_object_resumes_only_with_it(tmp_path):
    def run(out, steps, weight=2, **options):
        opponents = [Mixture(["call", "tight"], [1, weight], TINY)]
        return train("ppo", TINY, out=tmp_path / out, steps=steps, opponents=opponents, **options)

    run("a", 1)
    with pytest.raises(InputError, match="resume it from Python, with the same one"):
        train("ppo", out=tmp_path / "a", steps=9000, resume=True)
    with pytest.raises(InputError, match="the run to resume has opponents="):
        run("a", 9000, weight=3, resume=True)
    assert same(run("a", 9000, resume=True), run("b", 9000))


@pytest.mark.parametrize("meta_solver", ["uniform", "nash", "alpha-rank"])
def test_psro_resumes_exactly(meta_solver, tmp_path):
    settings = {"meta_solver": meta_solver, "population": 6}
    whole = train("psro", TINY, out=tmp_path / "a", minutes=9, settings=settings)
    train("psro", TINY, out=tmp_path / "b", steps=whole.steps // 2, settings=settings)
    assert same(whole, train("psro", out=tmp_path / "b", minutes=9, resume=True))
    assert whole.assessment["nash_conv"] == pytest.approx(exploit(whole.folder).nash_conv)


def test_psro_keeps_the_weights_within_a_mixture_that_it_starts_from(tmp_path):
    start = Mixture(["tight", "raise"], [99, 1], TINY)
    train("psro", out=tmp_path, steps=1, init=start, settings={"population": 3})
    run = train("psro", out=tmp_path, minutes=9, resume=True)
    assert run.agent.weights == pytest.approx([0.99 / 3, 0.01 / 3, 1 / 3, 1 / 3])


def test_a_module_that_set_up_did_not_make_is_refused(tmp_path):
    class Late(Drifting):
        def update(self):
            self.critic = torch.nn.Linear(1, 1)
            return super().update()

    with pytest.raises(InputError, match=r"Late\.critic only if set_up makes it"):
        train(Late, TINY, out=tmp_path, steps=8)


def test_a_view_is_refused_at_the_first_checkpoint(tmp_path):
    class Viewing(Drifting):
        def set_up(self):
            super().set_up()
            self.table = np.zeros((2, 3))
            self.row = self.table[0]

    with pytest.raises(InputError, match=r"Viewing\.table, which shares data with row"):
        train(Viewing, TINY, out=tmp_path, steps=8)
    assert not (tmp_path / "checkpoint.safetensors").exists()


@pytest.mark.parametrize("changed", ["learner", "opponent"])
def test_a_run_does_not_resume_after_an_objects_code_has_changed(changed, tmp_path):
    class Mine(Drifting):
        pass

    class Caller:
        def act(self, view):
            return view.legal_actions[-1]

    def run(steps, **options):
        return train(Mine, TINY, out=tmp_path, steps=steps, opponents=[Caller()], **options)

    run(8)
    assert run(16, resume=True).steps == 16
    if changed == "learner":
        Mine.is_finished = lambda self: False
    else:
        Caller.act = lambda self, view: view.legal_actions[0]
    with pytest.raises(InputError, match="has changed since the run to resume began"):
        run(24, resume=True)


def test_a_seed_also_decides_what_an_opponent_draws_as_it_is_made(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import random\n"
        "class Bot:\n"
        "    def __init__(self): self.chance = random.random()\n"
        "    def act(self, view): return view.legal_actions[-(random.random() < self.chance)]\n"
    )
    asked = {"steps": 200, "opponents": [f"{tmp_path}/bot.py:Bot"], "settings": {"tables": 64}}
    assert same(*(train("ppo", TINY, out=tmp_path / name, **asked) for name in "ab"))


def test_two_seats_take_any_number_of_opponents(tmp_path):
    opponents = ["tight", "call"]
    runs = train_seeds("dqn", TINY, seeds=[0], out=tmp_path, steps=1, opponents=opponents)
    assert {"opponents/1 tight", "opponents/2 call"} <= runs[0].assessment.keys()


def test_a_whole_number_of_any_setting_may_not_be_ambiguous():
    @dataclass(frozen=True, kw_only=True)
    class Own(Settings):
        limit: int | None = None
        rate: float = 1.0

    assert Own.from_dict(parse_assignments(["rate=500.000"])).rate == 500
    for kind, name in [(Own, "limit"), (Own, "hidden"), (PSROSettings, "response_steps")]:
        with pytest.raises(InputError, match=f"{name} .* write 500 or 500000"):
            kind.from_dict(parse_assignments([f"{name}=500.000"]))


def test_fictitious_play_nears_an_equilibrium(tmp_path):
    run = train("psro", TINY, out=tmp_path, minutes=9, settings={"population": 40})
    assert run.assessment["nash_conv"] < 0.1 * exploit("random", TINY).nash_conv


def test_no_member_beats_the_double_oracles_mixture():
    learner = PSRO(TINY, PSROSettings(meta_solver="nash"), 0)
    for _ in range(9):
        learner.update()
    mixture = learner.agent()
    assert len(mixture.agents) > 1
    for member in learner.population.agents:
        assert values([member, mixture])[0] + values([mixture, member])[1] < 1e-6


def test_psro_learns_its_responses_at_larger_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("ferbl_experiments.training.runner.assess", lambda *_: Assessment({}))
    settings = {"response_steps": 40_000, "population": 2, "meta_solver": "alpha-rank"}
    rules = Rules.preset("czech", max_raise=1, max_raises=1)
    run = train("psro", rules, out=tmp_path, minutes=9, settings=settings, init="raise")
    assert values([run.agent, "raise", "raise", "raise"], deals=5000).ci95[0][0] > 0


def test_a_users_class_resumes_exactly(tmp_path):
    whole = train(Drifting, TINY, out=tmp_path / "a", steps=80)
    train(Drifting, TINY, out=tmp_path / "b", steps=40)
    assert same(whole, train(Drifting, out=tmp_path / "b", steps=80, resume=True))
    assert not same(whole, train(Drifting, TINY, out=tmp_path / "c", steps=80, seed=1))


def test_a_stored_run_with_numpys_floats_and_a_transposed_array_resumes_exactly():
    shutil.copytree(Path(__file__).parents[1] / "samples/v4/own-learner", ".", dirs_exist_ok=True)
    resumed = train("learner.py:Wanderer", out="run", steps=4, resume=True)
    whole = train("learner.py:Wanderer", resumed.rules, out="whole", steps=4, opponents=["tight"])
    assert same(resumed, whole)


def test_the_example_learns_from_its_file_on_workers_too(tmp_path):
    spec, settings = f"{EXAMPLE}:Reinforce", {"entropy": 0.1}
    runs = train_seeds(
        spec, TINY, seeds=[0, 1], out=tmp_path, steps=150_000, settings=settings, workers=2
    )
    assert all(sum(values([run.folder, "random"])[:1]) > 0.3 for run in runs)
    line = f"train {spec} --steps 160000 --out {runs[0].folder} --resume --json"
    assert ferbl(line).json["settings"]["entropy"] == 0.1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            "def update(self): 1 / 0",
            "Mine.update raised ZeroDivisionError: division by zero (line 5)",
        ),
        ("def update(self): return {}", "must add the number of its decisions"),
        ("def update(self): self.steps += 1; return [1]", "must return numbers by name"),
        ("def update(self): self.steps += 1", "only agents that Ferbl made can be stored"),
        ("pass", "lacks the methods update"),
        ("def update(self) pass", "SyntaxError"),
    ],
)
def test_a_faulty_learner_gets_one_line(body, cause, tmp_path):
    head = "from ferbl_agents import Learner\nclass Mine(Learner):\n"
    rest = f"    def set_up(self): pass\n    def agent(self): pass\n    {body}\n"
    (tmp_path / "mine.py").write_text(head + rest)
    outcome = ferbl(f"train {tmp_path}/mine.py:Mine --steps 1 --out {tmp_path}/run")
    assert outcome.status == 2
    assert cause in outcome.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ppo --opponents call,pass --weights 1,-1", "not negative"),
        ("ppo --opponents call,pass --weights 1", "not 1 for 2"),
        ("ppo --weights x", "must be numbers"),
        ("ppo --setting init_deals=500.000", "write 500 or 500000"),
        ("ppo --init nobody", "unknown agent"),
        ("psro --setting meta_solver=nash", "needs two seats"),
        ("psro --setting meta_solver=best", "unknown meta_solver"),
        ("psro --opponents call", "its own population"),
        (f"{EXAMPLE}:Reinforce --init call", "has no start_from"),
        (f"{EXAMPLE}:Other", "has no class"),
        (f"{EXAMPLE}:Tables", "must be a subclass"),
        (f"{EXAMPLE}:Reinforce --setting entropy=much", "entropy must be a number"),
    ],
)
def test_bad_training_is_refused_and_leaves_no_run(arguments, cause, tmp_path):
    outcome = ferbl(f"train {arguments} --steps 1 --out {tmp_path}/run")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "run" / "run.json").exists()
