import json
import shutil
from pathlib import Path

import pytest

from browser import opened
from commands import ferbl
from ferbl_env import Rules
from ferbl_experiments import tournament
from ferbl_experiments.tournaments.result_files import read_result

SAMPLES = Path(__file__).parents[1] / "samples"
NAMES = ['<img src=x onerror="alert(1)">', "</script><b>Žofie & {{ 7 * 7 }}", "plain"]


class Clumsy:
    def act(self, view):
        if view.seat == 1:
            raise ValueError("<script>alert(2)</script>")
        return view.legal_actions[-1]


def test_the_page_shows_the_result_offline_with_names_as_text():
    agents = dict(zip(NAMES, ["tight", Clumsy(), "bluffer"], strict=True))
    rules = Rules.preset("hungarian", players=3)
    result = tournament(agents, rules, episodes=360, format="pairs", seed=77, out="run")
    with opened("run/report.html") as page:
        texts = lambda selector: page.locator(selector).all_text_contents()  # noqa: E731
        ranked = [agent.name for agent in result.agents]
        for section in ("leaderboard", "cross-table", "by-seat", "style"):
            assert texts(f"#{section} tbody th") == ranked
        figures = [
            float(text.replace("\N{MINUS SIGN}", "-")) for text in texts("#leaderboard td b")
        ]
        assert figures == pytest.approx([agent.mean for agent in result.agents], abs=1e-4)
        first_cell = texts("#cross-table tbody td")[1].replace("\N{MINUS SIGN}", "-")
        assert first_cell.startswith(f"{result.agents[0].against[ranked[1]].mean:+.3f}")
        assert page.locator("#over-time polyline, #over-match polyline").count() == 6
        assert "<script>alert(2)</script>" in texts("#faults pre")[0]
        assert "seed77" in texts("#rules dl div")
        assert page.locator("img").count() == 0
        page.locator("#pots tbody a").nth(2).click()
        page.wait_for_function("() => document.querySelector('.fv-hands').selectedIndex === 2")


@pytest.mark.parametrize("specs", ["call", "call call", "tight loose pass"])
def test_the_report_is_rebuilt_from_the_json_alone(specs):
    ferbl(f"tournament {specs} --episodes 300 --out run")
    page = Path("run/report.html").read_bytes()
    Path("copy").mkdir()
    text = Path("run/results.json").read_text().replace("\n", "\r\n")
    Path("copy/results.json").write_text(text, encoding="utf-8-sig")
    assert ferbl("report copy --json").json == {"report": "copy/report.html"}
    assert Path("copy/report.html").read_bytes() == page


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_stored_results_open_whole_and_give_a_report(version):
    shutil.copytree(SAMPLES / version / "tournament", "run")
    stored = json.loads(Path("run/results.json").read_text())
    read = json.loads(json.dumps(read_result(Path("run/results.json")).as_dict()))
    for old, new in zip(stored.pop("agents"), read["agents"], strict=True):
        assert old == {name: new[name] for name in old}
    assert all(read[name] == stored[name] for name in stored.keys() - {"version"})
    assert ferbl("report run").status == 0
    assert read["agents"][0]["name"] in Path("run/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "change",
    [{"version": 3}, {"agents": []}, {"agents": [{}]}, {"blocks": 0}, {"seed": "x"}, {"rules": 1}],
    ids=str,
)
def test_damaged_results_get_one_line(change):
    stored = json.loads((SAMPLES / "v2/tournament/results.json").read_text())
    Path("results.json").write_text(json.dumps(stored | change))
    status, _, err = ferbl("report .")
    assert (status, err.count("\n"), "results.json" in err) == (2, 1, True)
