"""The manual's snippets run, and its tables agree with the code."""

import dataclasses
import itertools
import re
from pathlib import Path

import pytest

from ferbl_agents import Settings, exploit
from ferbl_agents.bots import protocol
from ferbl_agents.expert import GAMES, file_of
from ferbl_agents.learners import LEARNERS
from ferbl_agents.learners.choosing import learner_class
from ferbl_agents.learners.settings import NetworkSettings
from ferbl_agents.storage import container
from ferbl_env import Rules, observation_layout, result_layout, state_layout
from ferbl_env.provenance import OBSERVATION_VERSION, VERSION
from ferbl_env.rules import CHOICES, OPTIONS, PRESETS, RANGES
from ferbl_experiments.adaptation import scorecard as adaptation
from ferbl_experiments.app.grading import folder as answers
from ferbl_experiments.app.grading import result as grade
from ferbl_experiments.histories import hands
from ferbl_experiments.ranking import result as ranking
from ferbl_experiments.tournaments import scorecard, standings
from ferbl_experiments.training import curves, folder
from recipes import read_recipes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"


def table(page, first_header):
    """The rows of the tables that begin with this header, as lists of cells."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    bodies = re.findall(rf"^\| {first_header} \|.*\n\|[-|]+\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [
        [cell.strip(" `") for cell in row.split("|")[1:-1]] for row in "".join(bodies).splitlines()
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    if page.name not in ("README.md", "ecosystem.md"):  # run in test_defaults.py and tests/extras
        for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(snippet, {})
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text)):
        if file.startswith("https://"):
            continue
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)


def test_the_tutorial_shows_what_its_code_gives(tmp_path, capsys):
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    game, agent = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec(game, {})
    assert f"```text\n{capsys.readouterr().out}```" in text

    (tmp_path / "my_agent.py").write_text(agent, encoding="utf-8")
    result = exploit(f"{tmp_path / 'my_agent.py'}:Threshold", "heads-up")
    assert result.exact
    for figure in (*result.values, *result.gains, result.nash_conv, result.exploitability):
        assert f"{figure:.6f}" in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_placeholder_is_left_for_a_figure(page):
    assert not re.findall(r"(?m)^[A-Z]{6,}$|makes [A-Z]{6,}", page.read_text(encoding="utf-8"))


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "index.md"
    listed = re.findall(r"(?m)^- \[.*?\]\((.*?\.md)\)", index.read_text(encoding="utf-8"))
    pages = [index, *(index.parent / path for path in listed)]
    assert sorted(page.resolve() for page in pages) == sorted(
        page.resolve() for page in (*PAGES, CHANGELOG)
    )


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {VERSION}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert anchors(CHANGELOG)[1] == "".join(VERSION.split(".")[:2])


def test_the_table_of_options():
    rows = table("rules.md", "option")
    assert tuple(row[0] for row in rows) == OPTIONS
    for name, values, *by_preset in rows:
        allowed = (
            "{} to {}".format(*RANGES[name])
            if name in RANGES
            else ", ".join(CHOICES.get(name, ["false", "true"]))
        )
        assert values == allowed
        assert [f"{name}={value}" for value in by_preset] == [
            Rules.preset(p).option_text(name) for p in PRESETS
        ]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    ("header", "layout"), [(r"field \| size", observation_layout), ("result field", result_layout)]
)
def test_the_tables_of_fields(preset, header, layout):
    rules = Rules.preset(preset)
    names = {**rules.as_dict(), "P": rules.players, "S": rules.early_bets + rules.max_raises}
    documented = [(name, eval(size, names)) for name, size, _ in table("environments.md", header)]
    assert documented == [
        (name, at.stop - at.start) for name, at in layout(rules)._asdict().items()
    ]


@pytest.mark.parametrize(("column", "learner"), list(enumerate([*LEARNERS][:-2], start=1)))
def test_the_table_of_settings(column, learner):
    documented = {
        row[0]: eval(row[column]) for row in table("training.md", "setting") if row[column]
    }
    defaults = dataclasses.asdict(learner_class(learner).SETTINGS())
    shared = vars(Settings())  # the reference gives these
    assert documented == {
        name: list(v) if isinstance(v, tuple) else v
        for name, v in defaults.items()
        if name in documented or name not in shared or v != shared[name]
    }


@pytest.mark.parametrize("learner", [*LEARNERS][-2:])
def test_the_tables_of_other_settings(learner):
    documented = {row[0]: eval(row[1]) for row in table("training.md", f"setting of `{learner}`")}
    defaults, shared = (
        dataclasses.asdict(learner_class(learner).SETTINGS()),
        vars(NetworkSettings()),
    )
    assert documented == {
        name: list(v) if isinstance(v, tuple) else v
        for name, v in defaults.items()
        if name not in shared or v != shared[name]
    }


def test_the_table_of_state_fields():
    names = [re.findall(r"\w+", row[0]) for row in table("algorithms.md", "state field")]
    assert tuple(itertools.chain(*names)) == state_layout("czech")._fields


def test_the_table_of_formats():
    documented = {
        row[0].strip("[").split("]")[0]: int(row[1]) for row in table("formats.md", "format")
    }
    assert documented == {
        **container.FORMAT_VERSIONS,
        folder.FORMAT: folder.FORMAT_VERSION,
        curves.FORMAT: curves.FORMAT_VERSION,
        standings.FORMAT: standings.FORMAT_VERSION,
        scorecard.FORMAT: scorecard.FORMAT_VERSION,
        adaptation.FORMAT: adaptation.FORMAT_VERSION,
        grade.FORMAT: grade.FORMAT_VERSION,
        answers.FORMAT: answers.FORMAT_VERSION,
        ranking.FORMAT: ranking.FORMAT_VERSION,
        hands.FORMAT: hands.FORMAT_VERSION,
        "protocol": protocol.VERSION,
        "observation": OBSERVATION_VERSION,
    }


def test_the_table_of_experts():
    rows, recipes = table("expert.md", r"game \| method"), read_recipes()
    assert {game: method for game, method, *_ in rows} == {
        game: recipes[file_of(game).stem].method for game in GAMES
    }
