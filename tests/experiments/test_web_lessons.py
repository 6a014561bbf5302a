"""What the browser's table teaches, and what it does when work fails or is called off."""

import json
import re
import time

import psutil
import pytest

from browser import one_browser, opened
from commands import ferbl
from ferbl_env import Rules
from ferbl_env.core import Batch, make_streams
from ferbl_experiments.app.web.choices import Roster
from ferbl_experiments.app.web.lanes import open_lanes
from ferbl_experiments.app.web.reviews import Reviews
from web_server import make_a_move, play_deals, serving

PHONE, LAPTOP = (390, 664), (1366, 768)
BOXES = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"
CALLER = "class Bot:\n    def act(self, view):\n        return 1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "caller.py").write_text(CALLER)
    with serving(folder, "caller.py --rules heads-up") as running, one_browser():
        yield running


def finish_deal(server, choose=lambda state: state["moves"][0]["action"]):
    while not (state := server.get("state"))["over"]:
        server.post("move", action=choose(state))
    return state


def review(server, state):
    return server.get("review", table=state["table"], deal=state["story"]["number"])


def figure(text):
    return float(re.search(r"[\d.]+", text)[0]) * (-1 if text.startswith("\u2212") else 1)


def test_the_move_that_a_hint_calls_best_costs_nothing(server):
    def hinted(state):
        moves = server.get("hint", turn=state["turn"])["moves"]
        return int(max(moves, key=lambda action: moves[action]["value"]))

    server.sit(["call"], "austrian", players=3)
    verdicts = review(server, finish_deal(server, hinted))["moves"]
    assert "face_up" in [each["phase"] for each in verdicts]
    assert {each["cost"]["value"] for each in verdicts} == {0}


def test_a_hint_gives_each_pairs_worth_and_moves_no_button(server):
    server.sit(["raise"], "austrian", players=3)
    server.post("move", action=1)
    with opened(server.url, *PHONE, reduced_motion="reduce") as page:
        page.wait_for_selector(".fv-call")
        before = page.eval_on_selector_all(".fv-moves button", BOXES)
        page.click(".fv-hint")
        page.wait_for_selector(".fv-choice.fv-best")
        assert page.eval_on_selector_all(".fv-moves button", BOXES) == before
        page.clock.install()
        while make_a_move(page)["phase"] != "face_up":
            pass
        page.click(".fv-hint")
        page.click(".fv-pair.fv-best")
        worths = [
            figure(text.split()[1]) for text in page.locator(".fv-pair small").all_inner_texts()
        ]
        assert (len(worths), worths) == (6, sorted(worths, reverse=True))
        assert page.locator('.fv-pick[aria-pressed="true"]').count() == 2


@pytest.fixture
def new_server(tmp_path):
    """A server whose history has no hands of other tests."""
    with serving(tmp_path, "--rules heads-up") as running:
        yield running
    assert "Loss against the play of" in running.out


def test_the_review_and_the_grade_agree_with_the_command_and_open_the_explorer(new_server):
    server = new_server
    server.sit([""], "heads-up")
    for deal in range(100):
        server.post("deal") if deal else None
        state = finish_deal(server, lambda state: state["moves"][-1]["action"])
        costs = [each["cost"]["value"] for each in review(server, state)["moves"]]
        if deal > 5 and max(costs, default=0) > 0.05:
            break
    known = ferbl(f"grade {server.folder}/hands.jsonl --json").json
    with opened(server.url, *LAPTOP) as page:
        worst = page.wait_for_selector(".fv-review .fv-costliest")
        assert figure(worst.query_selector(".fv-figure").inner_text()) == round(max(costs), 2)
        assert len(worst.query_selector_all(".fv-inline")) in (2, 4)
        assert f"{sum(costs):.2f} visos" in page.inner_text(".fv-cost")
        page.get_by_text("Stop", exact=True).click()
        assert figure(page.inner_text(".fv-headline")) == round(known["loss"]["mean"], 2)
        shown = page.locator("dialog .fv-figure").all_inner_texts()
        assert [*map(figure, shown)] == [round(each["cost"], 2) for each in known["costliest"]]
        page.locator("dialog .fv-decision").first.click()
        page.wait_for_selector('.fv-cell[aria-pressed="true"]')
        assert page.url.partition("?")[2] == known["costliest"][0]["link"].partition("?")[2]


def test_adaptive_says_what_it_has_learnt(server):
    server.sit(["adaptive"], "heads-up")
    for deal in range(15):
        server.post("deal") if deal else None
        finish_deal(server, lambda state: state["moves"][-1]["action"])
    with opened(server.url, *PHONE) as page:
        page.get_by_text("What adaptive has learnt").click()
        assert "After 15 deals" in page.wait_for_selector("dialog p:text('likely')").inner_text()
        assert figure(page.locator("dialog td").nth(1).inner_text()) > 50
        page.keyboard.press("Escape")
        page.wait_for_selector(".fv-review table")  # a new table would refuse a pending review
        server.sit(["call"], "heads-up")
        page.reload()
        page.wait_for_selector(".fv-choice")
        assert not page.locator(".fv-open-beliefs").is_visible()


def test_a_failed_review_spoils_no_other_and_can_be_asked_for_again(server):
    server.sit(["call"], "heads-up")
    first = finish_deal(server)
    total = review(server, first)["total"]
    for worker in server.workers():
        worker.kill()
    server.post("deal")
    second = finish_deal(server)
    with opened(server.url, expected=["ERR_FAILED"]) as page:
        page.wait_for_selector(".fv-review table")  # so that the next load's request is the first
        page.route("**/api/review*", lambda route: route.abort(), times=1)
        page.reload()
        assert "does not answer" in page.wait_for_selector(".fv-review .fv-problem").inner_text()
        page.get_by_text("Try again").click()
        page.wait_for_selector(".fv-review table")
    found = review(server, second)
    assert found["total"] == pytest.approx(total + sum(m["cost"]["value"] for m in found["moves"]))


def test_a_dropped_tables_reviews_are_dropped_and_keep_no_hint_waiting(server):
    old = server.sit(["call"], "austrian")
    server.get("hint", turn=old["turn"])
    for deal in range(40):  # a minute of reviewing
        server.post("deal") if deal else None
        finish_deal(server, lambda state: state["moves"][len(state["moves"]) > 1]["action"])
    new = server.sit(["call"], "heads-up")
    assert server.get("hint", turn=new["turn"])["moves"]
    status, reply = server.send("GET", f"/api/review?table={old['table']}&deal=40")
    assert (status, reply["cause"]) == (409, "stale")
    assert review(server, finish_deal(server))["moves"]
    time.sleep(0.2)
    assert psutil.STATUS_RUNNING not in [worker.status() for worker in server.workers()]


def test_a_deal_that_ends_while_the_server_stops_is_left_unreviewed():
    with open_lanes(Roster([])) as lanes:
        reviews = Reviews(lanes.reviews, "expert")
    reviews.add(Batch.start(Rules.preset("heads-up"), make_streams(0, 1)), seat=0)
    assert reviews.awaited(0).cancelled()
    assert reviews.grade() == {"deals": 0, "missing": 1}


def test_cancel_after_start_keeps_the_table(server):
    before = server.sit(["call"], "heads-up")
    with opened(server.url) as page:
        page.wait_for_selector(".fv-choice")
        page.get_by_text("Table", exact=True).click()
        page.get_by_label("Opponent 1").select_option("caller")
        page.get_by_label("Seats").select_option("3")
        held = []
        page.route("**/api/prepare", held.append)
        with page.expect_request("**/api/prepare"):
            page.get_by_text("Start", exact=True).click()
        page.get_by_text("Cancel").click()
        with page.expect_response("**/api/prepare"):
            held[0].continue_()
        page.wait_for_timeout(300)
    assert server.get("state") == before


def test_a_move_of_an_earlier_server_is_told_the_cause(server):
    server.sit(["call"], "heads-up")
    with opened(server.url, expected=["409"]) as page:
        body = json.dumps({"turn": "0badf00d-1234", "action": 1})
        page.route("**/api/move", lambda route: route.continue_(post_data=body))
        page.click('[data-action="1"]')
        assert "started again" in page.wait_for_selector(".fv-alert:not(:empty)").inner_text()


def test_a_match_shows_its_carried_pot_its_end_and_its_scores_in_one_order(server):
    server.sit(["pass", "call"], "hungarian", players=3, deals=2)
    finish_deal(server, lambda state: 1)
    with opened(server.url, *LAPTOP, reduced_motion="reduce") as page:
        page.wait_for_selector(".fv-deal")
        lines = [text.splitlines() for text in page.locator(".fv-total").all_inner_texts()]
        assert [name for name, _ in lines] == ["you", "pass", "call", "carried pot"]
        assert sum(figure(amount) for _, amount in lines) == 0
        play_deals(page, 2)
        assert "The match is over" in page.inner_text(".fv-caption")
        play_deals(page, 3)
        assert page.locator(".fv-total .fv-name").all_inner_texts() == ["you", "pass", "call"]


# Words that would show that something has been left in English.
ENGLISH = re.compile(
    r"\b(the|of|and|with|points|pot|seat|deal|pass|bet|czech|first|true|_)\b", re.I
)


def test_czech_has_the_same_facts_and_no_english(server):
    rules = {"ranks": 2, "ranking": "austrian", "early_betting": "none"}
    server.sit(["call"], "heads-up", **rules)
    for _ in range(100):
        if finish_deal(server)["story"]["ending"]["is_tie_broken"]:
            break
        server.post("deal")
    with opened(server.url, *LAPTOP, locale="cs-CZ", expected=["400"]) as page:
        page.wait_for_selector(".fv-review table")
        assert "jako první ze shodných listů" in page.inner_text(".fv-caption")
        assert "Ferbl ve dvou" in page.inner_text(".fv-rules")
        texts = [page.inner_text("body")]
        for name, ready in (("grade", ".fv-headline"), ("help", "dialog ol")):
            page.click(f".fv-open-{name}")
            page.wait_for_selector(ready)
            texts.append(page.inner_text("dialog[open]"))
            page.keyboard.press("Escape")
        page.click(".fv-open-setup")
        page.get_by_text("Domácí pravidla").click()
        page.get_by_label("Soupeř 1").select_option("expert")
        page.get_by_text("Začít", exact=True).click()
        page.wait_for_selector("dialog .fv-problem:text('hrát neumí')")
        texts += page.locator("dialog[open] details, dialog[open] .fv-problem").all_inner_texts()
        page.keyboard.press("Escape")
        page.get_by_text("English").click()
        assert "as the first of equal hands" in page.inner_text(".fv-caption")
    assert ENGLISH.findall(" ".join(texts)) == []


def test_the_long_match_of_adaptive_does_not_outlive_it_and_a_stale_grade_catches_up(server):
    server.sit(["adaptive"], "heads-up")
    with opened(server.url, expected=["409"]) as page:
        page.wait_for_selector(".fv-choice")
        page.get_by_text("Table", exact=True).click()
        page.get_by_label("Opponent 1").select_option("tight")
        with page.expect_response("**/api/table") as response:
            page.get_by_text("Start", exact=True).click()
        assert response.value.json()["rules"]["options"]["deals"] == 1
        server.sit(["call"], "heads-up", players=3)
        page.keyboard.press("g")
        page.wait_for_selector("dialog p:text('once you have finished a deal')")
        assert page.get_attribute(".fv-table", "data-seats") == "3"
