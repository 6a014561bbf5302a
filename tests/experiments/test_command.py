import re
import runpy
import sys
from pathlib import Path

import pytest
import typer

from commands import ferbl, ferbl_apart
from ferbl_env import Rules
from ferbl_experiments.cli.commands import app

ROOT = Path(__file__).parents[2]
TINY = "--rules heads-up --set max_raise=1 --set ranks=4"
FOUR_SEATS = "--set max_raise=1 --set max_raises=1"


def test_the_demos_agent_beats_the_baselines_and_the_expert_is_the_hardest_to_beat(monkeypatch):
    # The learner is bounded with a sixth of this, and with under a second its lower bound may be 0.
    monkeypatch.setattr("ferbl_agents.evaluation.costs.DEFAULT_SECONDS", 12.0)
    result = ferbl("demo --steps 500000 --episodes 400000 --json").json
    (first, (_, upper)), *others = result["nash_conv_bounds"].items()
    assert first == "expert"
    assert upper < min(lower for _, (lower, _) in others)
    assert "ppo" in dict(others)
    intervals = {agent["name"]: agent["ci95"] for agent in result["agents"]}
    assert len(intervals) == 10
    assert intervals["expert"][0] > 0
    for baseline in ("random", "call", "raise", "pass"):
        assert intervals["ppo"][0] > intervals[baseline][1]
    (folder,) = Path("runs").iterdir()
    assert (folder / "tournament" / "results.csv").exists()

    matches = result["matches"]
    won = {agent["name"]: agent["mean"] for agent in matches["agents"]}
    assert won.keys() == {"adaptive", *intervals}
    assert won["adaptive"] > won["expert"]
    assert matches["episodes"] * matches["rules"]["deals"] <= result["episodes"] / 9
    assert result["findings"][1].endswith("expert is the hardest to beat.")
    assert (folder / "matches" / "report.html").exists()


def test_the_scripts_train_and_evaluate(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(ROOT / "experiments" / script), run_name="__main__")
        return capsys.readouterr().out

    assert "the agent is in mine" in run("train.py", "mine", "10000")
    assert {line.split()[0] for line in run("evaluate.py", "mine").splitlines()} >= {"mine", "pass"}


def test_a_solved_strategy_and_its_response_enter_a_tournament_under_their_own_rules():
    solved = ferbl(f"solve {TINY} --out solved --target 0.01 --json").json
    measured = ferbl("exploit solved --out response --json").json
    assert (measured["exact"], measured["nash_conv"]) == (True, solved["nash_conv"])
    assert measured["values"] == solved["values"]
    printed = ferbl("tournament best=solved response random --episodes 20000").out
    assert printed.startswith("heads-up, max_raise=1, ranks=4: 20,004 episodes")
    assert "best" in printed


def test_text_says_how_a_figure_was_found():
    assert "Solved to within 0.01" in ferbl(f"solve {TINY} --out two --target 0.01").out
    three = ferbl("solve --players 3 --set ranks=3 --out three --target 0.01").out
    assert ("An equilibrium within 0.01" in three, "olved" in three) == (True, False)
    assert "a lower bound" in ferbl("exploit tight --samples 1000").out
    assert "is better" in " ".join(ferbl(f"exploit tight {TINY}").out.split())


def test_printed_bounds_enclose_those_in_the_json():
    line = f"exploit tight {FOUR_SEATS}"
    measured, (_, out, err) = ferbl(f"{line} --json").json, ferbl(f"{line} --out response")
    assert "not 4; so sampled deals give a lower and an upper bound" in err.splitlines()[0]
    assert "NashConv between" in err.splitlines()[-1]
    assert "with 95% confidence" in out
    assert "The response that earns the lower bound is stored in response" in out
    found = [*measured["gain_bounds"], measured["nash_conv_bounds"]]
    printed = re.findall(r"between (\d\.\d+) and (\d\.\d+)", out)
    for (low, high), (least, most) in zip(found, printed, strict=True):
        assert low - 1e-5 <= float(least) <= low < high <= float(most) <= high + 1e-5


STOPPER = """
import os, signal

class Stopper:
    rows = 0

    def probabilities(self, observations, masks):
        before, self.rows = self.rows, self.rows + len(masks)
        if before <= {rows} < self.rows:
            os.kill(os.getpid(), signal.SIGTERM)
        return masks / masks.sum(axis=1, keepdims=True)
"""


@pytest.mark.parametrize(
    ("rows", "kept"),
    [(0, "none of the work on it was kept"), (50_000, "only the printed bounds were kept")],
)
def test_a_stopped_measurement_says_what_was_kept(rows, kept):
    Path("agent.py").write_text(STOPPER.format(rows=rows))
    line = f"exploit agent.py:Stopper {TINY} --method sampled --samples 20000 --out response"
    status, out, err = ferbl_apart(line)
    assert (status, kept in err.splitlines()[-1], "--resume" in err) == (130, True, False)
    assert ("NashConv: at least" in out, "no response was stored" in err) == (bool(rows),) * 2
    assert not Path("response").exists()


def test_only_an_upper_bound_shows_that_a_target_is_reached():
    line = f"solve {FOUR_SEATS} --iterations 40 --target 0.0027 --out four"
    solved = ferbl(f"{line} --json").json
    low, high = solved["nash_conv_bounds"]
    assert (low < 0.0027 < high, solved["reached_target"]) == (True, False)
    assert "An equilibrium within 0.05" in ferbl("solve --out four --resume --target 0.05").out
    face_up = f"{TINY} --set face_up=true --set players=3"
    printed = ferbl(f"solve {face_up} --iterations 1 --target 99 --out up").out
    assert "only a lower bound is known" in printed
    assert "A lower bound cannot show that the target of 99 is reached" in printed


@pytest.mark.parametrize("bot", ["simple.py:SimpleBot", "batched.py:ThresholdAgent"])
def test_the_example_bots_beat_random_play(bot):
    result = ferbl(f"tournament {ROOT}/agents/examples/{bot} random --episodes 3000 --json").json
    best = result["agents"][0]
    assert (best["name"], best["faults"]) == (bot.split(":")[1], 0)
    assert best["ci95"][0] > 0


def test_what_a_bot_prints_stays_out_of_the_json():
    Path("bot.py").write_text("class Loud:\n  def act(self, view):\n    print('hi'); return 0")
    assert ferbl("tournament bot.py:Loud call --episodes 50 --json").json["episodes"] == 54


def test_names_stay_text_in_the_terminal():
    printed = ferbl("tournament '[red]a\x1b[2J=call' tight --episodes 500").out
    assert "[red]a\\x1b[2J" in printed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_are_the_same_however_they_are_given(encoding):
    text = (
        'Preset = "Hungarian"\r\n\r\nPLAYERS = 3\r\nopening = "Bet_or_Pass"\r\nFace-Up = true\r\n'
    )
    Path("house.toml").write_bytes(text.encode(encoding))
    expected = Rules.preset("hungarian", players=3, opening="bet-or-pass", face_up=True).as_dict()
    flags = "--rules hungarian --players 3 --set opening=bet-or-pass --set FACE_UP=True"
    for given in ("--rules house.toml", flags):
        assert ferbl(f"tournament call --episodes 1 --json {given}").json["rules"] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("turnament", "No such command"),
        ("tournament", "Missing argument"),
        ("tournament tigt", "did you mean 'tight'"),
        ("tournament call --rules austrain", "did you mean 'austrian'"),
        ("tournament call --rules none.toml", "cannot read none.toml"),
        ("tournament call --rules file.txt", "not valid TOML"),
        ("tournament call --set anti=1", "did you mean 'ante'"),
        ("tournament call --set ante", "expected key=value"),
        ("tournament call --set ante=101", "from 0 to 100"),
        ("tournament call --players 9", "from 2 to 8"),
        ("tournament call --players 3 --set players=4", "disagree"),
        ("tournament call --episodes 0", "episodes must be"),
        ("tournament call --episodes many", "Invalid value"),
        ("tournament call --seed -1", "seed must be"),
        ("tournament call --out file.txt", "cannot make the folder"),
        ("tournament call --format swiss", "unknown format"),
        ("tournament call --format pairs", "at least 2 agents"),
        ("tournament call --deals 0", "deals must be"),
        ("tournament call --workers 0", "workers must be"),
        ("tournament call --time-limit 0", "time limit must be"),
        ("tournament call --histories", "give --out"),
        ("tournament call --out x --resume", "no tournament in x"),
        ("tournament call --ray somewhere", "HOST:PORT"),
        ("tournament none.py:Bot --out x", "no file"),
        ("tournament expert --set ante=1 --out x", "ferbl solve --rules czech --players 4 --set"),
        ("report x", "cannot read x"),
        ("report file.txt", "not valid JSON"),
        ("benchmark call --set ante=1", "the suite has no game"),
        ("benchmark call --all --players 3", "excludes"),
        ("train ppo --steps 1 --out x --seeds 3-1", "seeds are given as"),
        ("train ppo --steps 1 --out x --seeds 0-2,1", "all different"),
        ("train ppo --steps 1 --out x --seeds 0-9999999999999999999999", "1 to 1,000 seeds"),
        ("train ppo --steps 1 --out x --seeds 0-2 --resume", "no run of these seeds"),
        ("train ppo --steps 1 --out x --workers 2", "--seeds"),
        ("exploit call call", "give 1 agent or 4"),
        ("exploit file.txt", "not a Ferbl agent"),
        ("exploit call --method quick", "unknown method"),
        ("exploit call --method exact", "covers 2 and 3 seats, not 4"),
        ("exploit call --method bounds --rules austrian", "face-up cards"),
        ("exploit call --minutes 0", "minutes must be"),
        ("exploit call --minutes 1 --samples 1000", "--samples sizes the sampled method"),
        ("solve --out x --method search", "unknown method"),
        ("solve --out x --method bounds --rules austrian", "face-up cards"),
        ("exploit call --memory 0.1", "raise --memory"),
        ("solve --out x --memory 0.2", "GB; lower max_raise"),
        ("exploit call --out file.txt", "exists already"),
        ("solve --out x --target 0", "target must be"),
        ("solve --out x --target nan", "target must be"),
        ("solve --out x --resume", "no run in x.run to resume"),
        ("solve --out .", "is a folder"),
        ("train po --steps 1 --out x", "did you mean 'ppo'"),
        ("train ppo --out x", "--steps or --minutes"),
        ("train ppo --steps 1 --out x --resume", "no run in x"),
        ("train ppo --steps 1 --out x --opponents tigt", "did you mean 'tight'"),
        ("train ppo --steps 1 --out x --setting entropi=1", "did you mean 'entropy'"),
        ("train ppo --steps 1 --out x --setting clip=nan", "clip must be a number"),
        ("train ppo --steps 1 --out x --setting hidden=0", "hidden must be"),
        ("train ppo --steps 1 --out x --device tpu", "cpu, cuda"),
        ("train ppo --steps 1 --out x --device cuda:99", "no CUDA device"),
        ("train deep-cfr --steps 1 --out x --opponents call", "only in self-play"),
        ("demo --steps 0", "steps must be"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_leaves_nothing(line, message):
    Path("file.txt").write_text("some words")
    status, out, err = ferbl(line)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert len(err.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["file.txt"]


@pytest.mark.parametrize(
    "command", ["", *(each.callback.__name__ for each in app.registered_commands)]
)
def test_help_shows_flags_without_a_value(command):
    printed = ferbl(f"{command} --help").out
    assert "--help" in printed
    assert "<bool>" not in printed


def test_every_count_refuses_a_full_stop_that_may_group_thousands():
    counts = [
        (name, parameter.opts[0])
        for name, command in typer.main.get_command(app).commands.items()
        for parameter in command.params
        if re.search(r"\bint\b", str(command.callback.__annotations__.get(parameter.name)))
    ]
    assert len(counts) > 30
    needed = {"advise": "x --cards x", "solve": "--out x", "train": "x --out x"}
    for name, flag in counts:
        line = needed.get(name, "" if name in ("rules", "demo") else "x")
        status, _, err = ferbl(f"{name} {line} {flag} 5.000")
        assert (status, f"{flag} 5.000 is ambiguous: write 5 or 5000" in err) == (2, True), err


def test_a_run_that_is_stopped_before_it_begins_is_not_said_to_resume(monkeypatch):
    def stop(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("ferbl_experiments.training.runner.training_setup", stop)
    monkeypatch.setattr("ferbl_agents.solve", stop)
    for line in ("train ppo --steps 1 --out run", "solve --out agent.safetensors"):
        assert ferbl(line).err.endswith("there is nothing to resume\n")
