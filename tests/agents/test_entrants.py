"""Resolving specs and objects into entrants, and what an entrant knows of itself."""

import copy
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ferbl_agents import load
from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.entrants import distinctly_named, resolve, resolve_all, resolve_seats, versions_of
from ferbl_agents.entrants.running import running
from ferbl_env import InputError, Rules

SAMPLES = Path(__file__).parents[1] / "samples"
BOT = """
import helper
class Mine:
    def act(self, view):
        return view.legal_actions[helper.PLACE]
"""
CELL = """
import numpy as np
LIMIT, LOG, count = 20, [], 0
def pick(view):
    return view.legal_actions[0]
class Base:
    def helper(self):
        return {"a", "b", "c"} and "a" in {"a", "b", "c"}
class C(Base):
    BOLD = False
    def __init__(self, margin=0.1, weights=np.ones(3)):
        self.margin, self.weights, self.calls, self.seen = margin, weights, 0, {}
    def act(self, view):
        global count
        count += 1
        self.calls += 1
        self.seen[self.calls] = LOG.append(LIMIT)
        return view and pick(view)
bot = C()
"""


def from_a_notebook(cell, names=None):
    exec(cell, names := {"__name__": "__main__"} if names is None else names)
    return names["bot"]


@pytest.fixture
def bot_file(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "helper.py").write_text("PLACE = 0")
    (folder / "bot.py").write_text(BOT)
    return folder / "bot.py"


def test_all_are_entered_for_the_rules_of_the_first_that_has_its_own():
    stored = SAMPLES / "v1" / "table.safetensors"
    entrants = resolve_all(["tight", stored, "x=random"])
    assert [each.name for each in entrants] == ["tight", "table", "x"]
    assert {each.rules for each in entrants} == {load(stored).rules} != {Rules()}
    assert resolve(entrants[0]) is resolve(entrants[0], entrants[0].rules) is entrants[0]


def test_a_repeated_name_gets_a_number_that_no_other_has():
    entrants = resolve_all(["tight", "tight", "tight#2=loose"])
    assert [each.name for each in distinctly_named(entrants)] == ["tight", "tight#3", "tight#2"]


def test_a_player_is_loaded_once_and_afresh_after_pickling(bot_file):
    entrant = resolve(bot_file)
    assert entrant.player is entrant.player is not entrant.load()
    assert type(pickle.loads(pickle.dumps(entrant)).player).__name__ == "Mine"


def test_a_packed_entrant_runs_where_its_files_are_not(bot_file):
    entrant = resolve(bot_file.parent, "heads-up")
    sent, checksum = pickle.dumps(entrant.packed()), entrant.sha256
    shutil.rmtree(bot_file.parent)
    with running(pickle.loads(sent), BotLimits()) as ready:
        assert (ready.name, ready.sha256, ready.is_isolated) == ("mine", checksum, True)


def test_a_pinned_expert_keeps_its_name_and_plays_the_older_generation():
    newest = resolve("expert", "czech")
    older = newest.pinned(1)
    assert (versions_of([newest])["expert"], versions_of([older])["expert"]) == (3, 1)
    assert "expert" not in versions_of(resolve_all(["expert-v1", "tight"]))
    assert (older.name, older.digest) == (newest.name, newest.digest)
    assert resolve(older.player).digest == resolve(load("expert-v1")).digest
    assert resolve(older.player).digest != resolve(newest.player).digest


def test_a_changed_file_is_named(bot_file):
    before = resolve(bot_file).identity
    assert resolve(bot_file).change_since(before) is None
    (helper := bot_file.with_name("helper.py")).write_text("PLACE = -1")
    assert resolve(bot_file).change_since(before) == f"{helper} is different"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return view and", "return view or"),
        ("legal_actions[0]", "legal_actions[-1]"),
        ("= 20,", "= 21,"),
        ("BOLD = False", "BOLD = True"),
        ('"a" in', '"b" in'),
        ("C()", "C(0.2)"),
        ("C()", "C(weights=np.zeros(3))"),
    ],
)
def test_an_object_has_changed_with_any_of_its_code_or_settings(old, new):
    assert old in CELL
    before = resolve(from_a_notebook(CELL)).identity
    changed = resolve(from_a_notebook(CELL.replace(old, new)))
    assert changed.change_since(before) == "the code or the attributes of C are different"


def test_a_class_that_belongs_to_no_module_is_followed_too():
    before = resolve(from_a_notebook(CELL, {})).identity
    assert resolve(from_a_notebook(CELL.replace("[0]", "[-1]"), {})).change_since(before)


def test_a_table_of_settings_counts_if_the_code_only_reads_it():
    cell = "T = {'bet': [1]}\nclass C:\n def act(self, view): return T.get('bet')[0]\nbot = C()"
    before = resolve(from_a_notebook(cell)).identity
    assert resolve(from_a_notebook(cell)).change_since(before) is None
    assert resolve(from_a_notebook(cell.replace("[1]", "[2]"))).change_since(before)


def test_an_object_has_changed_with_the_weights_of_its_network():
    torch = pytest.importorskip("torch")
    bot = from_a_notebook(CELL)
    bot.network = torch.nn.Linear(2, 2)
    before = resolve(bot).identity
    assert resolve(copy.deepcopy(bot)).change_since(before) is None
    torch.nn.init.zeros_(bot.network.bias)
    assert resolve(bot).change_since(before)


def test_an_object_is_the_same_after_play_a_copy_or_a_comment():
    before = resolve(bot := from_a_notebook(CELL)).identity
    bot.act(None)
    commented = from_a_notebook("# a note\n\n" + CELL)
    for same in (bot, copy.deepcopy(bot), commented):
        assert resolve(same).change_since(before) is None


def test_an_object_is_the_same_in_another_process():
    script = f"{CELL}\nfrom ferbl_agents.entrants import resolve\nprint(resolve(bot).identity)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == str(resolve(from_a_notebook(CELL)).identity)


@pytest.mark.parametrize(
    "spec", ["tight(margin=0.1)", "tight(0.1)", "x=tight()", "expert-v1(a=b)", "{}:Mine(a=1)"]
)
def test_arguments_in_a_spec_are_named_as_the_cause(spec, bot_file):
    with pytest.raises(InputError, match="a spec takes no arguments"):
        load(spec.format(bot_file))


def test_brackets_may_stand_in_a_label_or_a_file_name(bot_file):
    folder = bot_file.parent.rename(bot_file.parent.with_name("mine(2)"))
    assert resolve(str(folder)).name == "mine(2)"
    assert resolve("f(x)=tight").name == "f(x)"


def test_an_entrant_keeps_its_rules_where_none_are_given():
    rules = Rules.preset("heads-up", ranks=3)
    assert resolve_seats(resolve("tight", rules))[0].rules == rules
