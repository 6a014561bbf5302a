"""`ferbl grade`, against exact values, and its answers through stops and faults."""

import json
import os
import random
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import action_values, load, values
from ferbl_env import InputError, Rules, read_move
from ferbl_env.cards import parse_cards
from ferbl_experiments import grade, grade_history, tournament
from ferbl_experiments.app.advice import coaching
from ferbl_experiments.app.advice.addresses import Place
from ferbl_experiments.app.advice.spots import with_hand
from ferbl_experiments.app.grading import runner
from ferbl_experiments.tournaments.runner import FaultWarning

SMALL = Rules.preset("heads-up", ranks=4, max_raise=1, max_raises=2)
FLAGS = "--rules heads-up --set ranks=4 --set max_raise=1 --set max_raises=2"
SAMPLE = Path(__file__).parents[1] / "samples" / "v4" / "grade"


def true_loss(agent, reference, rules):
    """Return what `agent` wins less than `reference`, which among its like wins nothing."""
    tables = (
        [agent if at == seat else reference for at in range(rules.players)]
        for seat in range(rules.players)
    )
    return -np.mean([values(table, rules)[seat] for seat, table in enumerate(tables)])


class Counting:
    """Calls, notes each question, and can be stopped after some."""

    def act(self, view):
        ASKED.append(view)
        if os.environ.get("STOP_AT") == str(len(ASKED)):
            ASKED.pop()
            raise KeyboardInterrupt
        return 1


ASKED = []


@pytest.mark.parametrize(
    ("rules", "runs"),
    [
        (SMALL, 60),
        (Rules.preset("czech", players=3, ranks=4, max_raise=1, max_raises=2), 40),
        (Rules.preset("hungarian", players=2, ranks=4, max_raise=1, max_raises=1, deals=2), 40),
    ],
    ids=str,
)
def test_the_interval_covers_the_exact_loss(rules, runs, monkeypatch):
    judge = coaching.Judge(load("bluffer", rules))  # exact values need not be found for each run
    monkeypatch.setattr(runner, "Judge", lambda *_: judge)
    truth = true_loss("tight", "bluffer", rules)
    found = [grade("tight", rules, decisions=80, reference="bluffer", seed=s) for s in range(runs)]
    means = np.array([each.loss.mean for each in found])
    assert np.mean([each.loss.ci95[0] <= truth <= each.loss.ci95[1] for each in found]) >= 0.87
    assert means.mean() == pytest.approx(truth, abs=3 * means.std() / runs**0.5)
    assert all(each.exact_values for each in found)


def test_the_parts_add_up_and_each_link_leads_to_its_mistake():
    found = grade("loose", "heads-up", decisions=60)
    assert (found.reference, found.versions["expert"]) == ("expert", 3)
    for parts in (found.by_round, found.by_mistake):
        assert sum(each.mean for each in parts.values()) == pytest.approx(found.loss.mean)
        assert sum(each.decisions for each in parts.values()) == found.loss.decisions >= 60
    losses = [each.cost for each in found.costliest]
    assert losses == sorted(losses, reverse=True)
    assert len(losses) == 5
    for mistake in found.costliest:
        fields = dict(parse_qsl(urlsplit(mistake.link).query))
        spot = Place(found.rules, fields.get("moves", "")).spot()
        view = with_hand(spot, parse_cards(fields["cards"])).view
        worths = action_values(view, "expert").values
        assert read_move(view, mistake.best) == np.nanargmax(worths)
        cost = np.nanmax(worths) - worths[read_move(view, mistake.move)]
        assert mistake.cost == pytest.approx(cost)


def test_the_reference_loses_nothing_against_itself_where_values_are_sampled():
    found = grade("call", Rules.preset("austrian", players=2), decisions=6, reference="call")
    assert not found.exact_values
    assert found.by_round["early"].mean == found.by_round["betting"].mean == 0
    assert found.loss.ci95[1] - found.loss.mean > 0.5  # so few deals can hide much


def test_a_stopped_grade_asks_nothing_twice_and_ends_as_an_unstopped_one(tmp_path, monkeypatch):
    whole = grade(Counting(), SMALL, decisions=40)
    questions = list(ASKED)
    ASKED.clear()
    monkeypatch.setenv("STOP_AT", "17")
    with pytest.raises(KeyboardInterrupt):
        grade(Counting(), SMALL, decisions=40, out=tmp_path)
    monkeypatch.delenv("STOP_AT")
    with (tmp_path / "answers.jsonl").open("a") as file:
        file.write("\n[9, 0, [1")
    assert grade(Counting(), out=tmp_path, resume=True) == whole
    assert questions == ASKED
    longer = grade(Counting(), out=tmp_path, resume=True, decisions=80)
    assert grade(Counting(), out=tmp_path, resume=True) == longer
    assert len(ASKED) == longer.loss.decisions >= 80
    ASKED.clear()


def test_a_run_is_resumed_only_on_its_own_terms_and_never_overwritten_unasked(tmp_path):
    line = f"grade tight {FLAGS} --decisions 10 --out {tmp_path}"
    first = ferbl(f"{line} --json").json
    assert json.loads((tmp_path / "grade.json").read_text()) == first
    for other, words in {
        line: "holds results already",
        f"{line} --resume --seed 3": "has seed=0, not 3",
        f"{line} --resume --set ante=2": "has ante=1, not 2",
        f"{line} --resume --reference call": "'call' has changed",
        f"{line.replace('tight', 'loose', 1)} --resume": "'loose' has changed",
    }.items():
        outcome = ferbl(other)
        assert (outcome.status, words in outcome.err) == (2, True), outcome.err
    assert ferbl(f"{line} --overwrite --seed 3 --json").json["seed"] == 3


def test_a_fault_is_counted_and_asked_again_and_a_retired_bot_gets_no_grade(tmp_path):
    (bot := tmp_path / "bot.py").write_text(
        "import os\nclass Flaky:\n    def act(self, view):\n"
        f"        return 1 if os.path.exists({str(tmp_path / 'up')!r}) else 1 / 0\n"
    )
    line = f"grade {bot} {FLAGS} --decisions 12 --out {tmp_path / 'run'}"
    stopped = ferbl(f"{line} --fault-limit 3")
    assert (stopped.status, "was retired" in stopped.err) == (2, True)
    with pytest.warns(FaultWarning, match="ZeroDivisionError"):
        assert grade(bot, out=tmp_path / "run", resume=True).faults >= 12
    (tmp_path / "up").touch()
    mended = ferbl(f"{line} --resume --json").json
    assert mended["faults"] == 0
    assert (
        mended["loss"]
        == ferbl(f"grade call {FLAGS} --decisions 12 --json --out {tmp_path / 'c'}").json["loss"]
    )


class Moody:
    """Calls or raises throughout a match, by chance."""

    def start_match(self, rules, seat):
        self.raises = random.random() < 0.5

    def act(self, view):
        return view.legal_actions[-1] if self.raises else 1


def test_a_bot_with_memory_plays_whole_matches_which_count_as_one_sample_each():
    rules = SMALL.replace(deals=30)
    truth = np.mean([true_loss(style, "bluffer", SMALL) for style in ("call", "raise")])
    found = [grade(Moody(), rules, decisions=500, reference="bluffer", seed=s) for s in range(4)]
    assert all(each.deals % 60 == 0 for each in found)
    assert all(each.loss.ci95[0] < truth < each.loss.ci95[1] for each in found)
    with pytest.raises(InputError, match="whole match in each seat, which is 10,000 deals"):
        grade(Moody(), SMALL.replace(deals=5000))


def test_an_answer_is_not_reused_after_an_earlier_deal_has_changed(tmp_path, monkeypatch):
    class Patchy:
        def act(self, view):
            if not view.deal and "IS_DOWN" in os.environ:
                raise OSError
            return view.legal_actions[
                -1 if view.pot > sum(view.paid) else 1 % len(view.legal_actions)
            ]

    rules = Rules.preset("hungarian", players=2, ranks=4, max_raise=1, max_raises=1)
    terms = {"decisions": 30, "reference": "call"}
    monkeypatch.setenv("IS_DOWN", "1")
    with pytest.warns(FaultWarning):
        grade(Patchy(), rules, out=tmp_path, **terms)
    monkeypatch.delenv("IS_DOWN")
    assert grade(Patchy(), out=tmp_path, resume=True) == grade(Patchy(), rules, **terms)


def test_a_grades_own_hands_get_the_same_grade(tmp_path):
    played = ferbl(f"grade tight {FLAGS} --decisions 30 --out {tmp_path} --json").json
    read = ferbl(f"grade {tmp_path / 'hands.jsonl'} --json").json
    assert read == played
    text = ferbl(f"grade {tmp_path}").out
    assert "does not show how far a player can be exploited" in text
    assert "http://127.0.0.1:8041/explore?rules=heads-up" in text


def test_a_history_among_other_rivals_says_so_and_needs_a_name(tmp_path):
    tournament(["tight", "loose"], SMALL, episodes=20, out=tmp_path, histories=True)
    with pytest.raises(InputError, match="choose one with --player"):
        grade_history(tmp_path)
    with pytest.raises(InputError, match="did you mean 'tight'"):
        grade_history(tmp_path, "tigth")
    with pytest.raises(InputError, match="has no hands of czech"):
        grade_history(tmp_path, "tight", "czech")
    assert not grade_history(tmp_path, "tight").among_reference
    assert grade_history(tmp_path, "tight", reference="loose").among_reference
    grade("tight", "heads-up", decisions=2, out=tmp_path / "old")
    file = tmp_path / "old" / "hands.jsonl"
    assert grade_history(file).among_reference
    file.write_text(file.read_text().replace('"expert":3', '"expert":2'))
    assert not grade_history(file).among_reference


def test_the_stored_sample_resumes_without_a_question(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "run")
    before = (tmp_path / "run" / "answers.jsonl").read_text()
    stored = json.loads((SAMPLE / "grade.json").read_text())
    found = ferbl(f"grade tight --out {tmp_path / 'run'} --resume --json").json
    assert found["loss"]["ci95"] == pytest.approx(stored["loss"]["ci95"])
    assert found.keys() >= stored.keys()
    assert (tmp_path / "run" / "answers.jsonl").read_text() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("grade tight --decisions 0", "decisions must be"),
        ("grade tight --players 0", "players must be"),
        ("grade tight --deals 0", "deals must be"),
        ("grade tight --resume", "needs the folder"),
        ("grade tight --player you", "chooses from a history"),
        ("grade tight --reference adaptive --deals 5", "is a bot"),
        ("grade missing.jsonl", "cannot read"),
        ("grade missing.jsonl --decisions 5", "graded whole"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(line, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = ferbl(line)
    assert (outcome.status, words in outcome.err, outcome.err.count("\n")) == (2, True, 1)
    assert not list(tmp_path.iterdir())
