"""Assessments by steps, a run's curve, and the report on several runs."""

import csv
import json
import shutil
import signal
from pathlib import Path

import matplotlib.image
import pytest

from commands import ferbl
from ferbl_env import InputError, Rules
from ferbl_experiments import train, train_seeds
from ferbl_experiments.training import runner

TINY = Rules.preset("heads-up", max_raise=1, max_raises=1, ranks=3)
SMALL = {"tables": 32, "hidden": [8]}
FLAGS = "--rules heads-up --set max_raise=1 --set max_raises=1 --set ranks=3 --setting tables=32"


def trained(out, steps, **options):
    return train("ppo", TINY, out=out, steps=steps, settings=SMALL, **options)


def without_times(rows):
    return [{name: cell for name, cell in row.items() if name != "seconds"} for row in rows]


def in_csv(folder):
    with Path(folder, "curve.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_seeds_share_their_points_and_the_csv_holds_the_rows():
    one, other = (trained(f"run{seed}", 1250, seed=seed, assess_every=500) for seed in (1, 2))
    assert (
        [row["steps"] for row in one.curve]
        == [row["steps"] for row in other.curve]
        == [500, 1000, 1250]
    )
    assert all(0 <= row["exact_steps"] - row["steps"] < 250 for row in one.curve)
    assert one.curve[-1].items() >= {**one.assessment, "exact_steps": one.steps, "seed": 1}.items()
    assert in_csv("run1") == [{name: str(cell) for name, cell in row.items()} for row in one.curve]


def test_a_resumed_run_has_no_point_twice_and_keeps_its_interval():
    whole = trained("whole", 2000, assess_every=500)
    trained("halves", 1000, assess_every=500)
    assert len(trained("halves", 1000, resume=True).curve) == 2
    assert without_times(trained("halves", 2000, resume=True).curve) == without_times(whole.curve)


def test_what_a_killed_run_assessed_after_its_checkpoint_is_assessed_once():
    trained("run", 500, assess_every=500)
    shutil.copy("run/checkpoint.safetensors", "older")
    whole = trained("run", 1500, resume=True)
    shutil.copy("older", "run/checkpoint.safetensors")
    assert without_times(trained("run", 1500, resume=True).curve) == without_times(whole.curve)
    assert len(in_csv("run")) == 3


def test_an_assessment_that_a_stop_cut_short_is_made_on_resuming(monkeypatch):
    def stopped(*_):
        signal.raise_signal(signal.SIGTERM)

    whole = trained("whole", 1000, assess_every=500)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "assess", stopped)
        with pytest.raises(KeyboardInterrupt):
            trained("run", 1000, assess_every=500)
    assert without_times(trained("run", 1000, resume=True).curve) == without_times(whole.curve)


def test_a_curve_of_another_tool_is_never_replaced():
    trained("run", 100)
    Path("run/curve.json").unlink()
    Path("run/curve.csv").write_text("mine")
    for options in ({"resume": True}, {"overwrite": True}):
        with pytest.raises(InputError, match=r"curve\.csv"):
            trained("run", 200, **options)
    assert Path("run/curve.csv").read_text() == "mine"


def test_a_report_pools_the_seeds_of_each_learner():
    line = f"{FLAGS} --steps 1000 --assess-every 500 --json"
    seeds = ferbl(f"train ppo {line} --seeds 1-3 --out ppo").json["runs"]
    ferbl(f"train dqn {line} --out dqn")
    ferbl(f"train ppo {line} --setting hidden=4 --out '$narrow$'")
    report = ferbl("report ppo dqn '$narrow$' ppo/seed-1 --out curves.png --json").json
    rows = [row for row in report["rows"] if row["measure"] == "nash_conv" and row["steps"] == 500]
    assert [(row["learner"], row["seeds"]) for row in rows] == [
        ("ppo (ppo)", [1, 2, 3]),
        ("dqn", [0]),
        ("ppo ($narrow$)", [0]),
    ]
    own = [run["curve"][0]["nash_conv"] for run in seeds]
    assert [rows[0][name] for name in ("mean", "lowest", "highest")] == pytest.approx(
        [sum(own) / 3, min(own), max(own)]
    )
    assert matplotlib.image.imread(report["report"]).std() > 0.05
    assert "--overwrite" in ferbl("report ppo --out curves.png").err
    assert "| ppo | 3 | 1000 | NashConv |" in ferbl("report ppo --table markdown").out


def test_bad_reports_and_intervals_get_one_line():
    trained("run", 100)
    train("ppo", TINY.replace(ante=2), out="other", steps=100, settings=SMALL)
    trained("twin", 200)
    shutil.copytree("run", "damaged")
    Path("damaged/curve.json").write_text(json.dumps({"format": "curve", "version": 1}))
    for line, words in {
        "report run other": "compare one game",
        "report run twin": "run and twin have the same settings and seed",
        "report run nowhere": "holds no training run",
        "report run --out curves.txt": ".png",
        "report damaged": "curve.json",
        "train ppo --steps 5 --assess-every 0 --out new": "assess_every",
    }.items():
        assert words in ferbl(line).err
    assert not Path("new").exists()


def test_seeds_that_wait_or_are_added_keep_the_interval(monkeypatch):
    given = {"out": "runs", "steps": 1000, "settings": SMALL}
    with monkeypatch.context() as patch:
        patch.setattr(
            runner.TrainingRun, "carry_out", lambda *_: signal.raise_signal(signal.SIGINT)
        )
        with pytest.raises(KeyboardInterrupt):
            train_seeds("ppo", TINY, seeds=[0, 1], assess_every=500, **given)
    runs = train_seeds("ppo", TINY, seeds=[0, 1, 2], resume=True, **given)
    assert [[row["steps"] for row in run.curve] for run in runs] == [[500, 1000]] * 3


def test_a_limit_that_was_passed_long_ago_labels_no_point():
    steps = trained("run", 1000).steps
    for name in ("curve.json", "curve.csv"):  # as in a run of an older release
        Path("run", name).unlink()
    assert [row["steps"] for row in trained("run", 1, resume=True).curve] == [steps]


def test_a_report_says_when_a_point_came_late():
    steps, report = trained("run", 10).steps, ferbl("report run --json")
    assert {(row["steps"], row["exact_steps"]) for row in report.json["rows"]} == {(10, steps)}
    assert f"at 10 steps was assessed after {steps}" in report.err


def test_a_report_says_why_it_leaves_out_nash_conv():
    for seed, name in enumerate(("exact", "bounded")):
        trained(name, 1000, seed=seed)
    curve = Path("bounded/curve.json")
    curve.write_text(curve.read_text().replace('"nash_conv"', '"nash_conv_lower_bound"'))
    assert "NashConv is left out" in ferbl("report exact bounded").err
