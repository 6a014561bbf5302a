"""The page that steps through hands, in a real browser."""

import dataclasses
import itertools
import re

import pytest

from browser import one_browser, opened
from commands import ferbl
from ferbl_env import Rules
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.histories.page import viewer
from recorded import history_text, random_hands

RULES = Rules.preset("austrian", players=3)
HOSTILE = "</script><img src=x onerror=alert(1)>"
# All check and turn up their first two cards. Then seat 0 bets, seat 1 passes and seat 2 calls.
HAND = Hand(
    episode=0,
    deal=0,
    carried=0,
    players=("Anna", HOSTILE, "{{ 7 * 7 }}"),
    cards=("Ah Kh 9h 7b", "7h 8b 9l 7a", "Oh Uh Ab Kl"),
    actions=(1, 1, 1, 4, 4, 4, 3, 0, 1),
    rewards=(4.0, -1.0, -3.0),
)

BOXES_AT_EACH_END = """() => [...document.querySelector(".fv-hands").options].map(option => {
    option.selected = true;
    option.parentElement.dispatchEvent(new Event("change"));
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "End" }));
    const parts = [...document.querySelectorAll(".fv-seat, .fv-middle")];
    return parts.map(part => part.getBoundingClientRect().toJSON());
})"""


@pytest.fixture(scope="module", autouse=True)
def _browser():
    with one_browser():
        yield


def page_of(text, folder, flags=""):
    (folder / "hands.jsonl").write_text(text)
    assert ferbl(f"replay {folder} --html {folder}/page.html --overwrite {flags}").status == 0
    return folder / "page.html"


def cards(page):
    """Each seat's cards as drawn, with ? for a back."""
    return page.eval_on_selector_all(
        ".fv-seat",
        """seats => seats.map(seat => [...seat.querySelectorAll(".fv-card")]
            .map(card => card.dataset.card ?? "?").join(" "))""",
    )


def test_stepping_through_hands(tmp_path):
    text = history_text(RULES, [HAND, dataclasses.replace(HAND, episode=1)])
    with opened(page_of(text, tmp_path), reduced_motion="reduce") as page:
        assert cards(page) == ["Ah Kh", "7h 8b", "Oh Uh"]
        assert page.inner_text(".fv-pot") == "pot 3"
        assert page.locator(".fv-plate .fv-name").all_text_contents() == [
            "Anna",
            "</script><\N{HORIZONTAL ELLIPSIS}",
            "{{ 7 * 7 }}",
        ]
        page.get_by_label("Next step").click()
        assert page.inner_text(".fv-caption") == "Anna: check"
        page.keyboard.press("ArrowRight")
        assert page.inner_text(".fv-caption") == f"{HOSTILE}: check"
        assert page.locator("img").count() == 0

        page.get_by_label("View", exact=True).select_option("2")
        assert cards(page) == ["? ?", "? ?", "Oh Uh"]
        page.keyboard.press("End")
        assert cards(page) == ["Ah Kh 9h 7b", "8b 7h ? ?", "Oh Uh Ab Kl"]
        assert page.locator(".fv-reward").all_inner_texts() == ["+4", "\u22121", "\u22123"]
        assert page.get_attribute(".fv-winner", "data-seat") == "0"
        page.keyboard.press("ArrowLeft")
        assert cards(page) == ["Ah Kh ? ?", "8b 7h ? ?", "Oh Uh Ab Kl"]
        assert page.locator(".fv-value").all_inner_texts() == ["seat 0", "seat 1", "20 points"]
        assert page.locator(".fv-paid").all_inner_texts() == ["3", "1", "3"]
        page.keyboard.press("v")
        assert cards(page) == list(HAND.cards)

        page.keyboard.press("n")
        assert page.inner_text(".fv-title") == "Hand 2"
        page.get_by_label("Previous step").click()
        assert page.inner_text(".fv-title") == "Hand 1"
        assert page.inner_text(".fv-caption").startswith("The pot of 7 goes to Anna")
        page.clock.install()
        page.get_by_label("Play").click()
        page.clock.run_for(60_000)
        assert page.inner_text(".fv-title") == "Hand 2"
        assert page.get_attribute(".fv-play", "aria-pressed") == "false"

        page.goto(page_of(text, tmp_path, "--seat 1 --hands 2").as_uri())
        page.keyboard.press("v")
        assert page.inner_text(".fv-title") == "Hand 2"
        assert cards(page) == ["? ?", "7h 8b", "? ?"]


def test_seats_never_overlap_or_leave_the_window(tmp_path):
    tables = [Rules.preset("austrian", players=players) for players in range(2, 9)]
    text = "".join(
        history_text(rules, random_hands(rules, 1, names=["W" * 60] * 8, passing=0.01))
        for rules in tables
    )
    with opened(page_of(text, tmp_path), reduced_motion="reduce") as page:
        for width in (340, 600, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            for rules, boxes in zip(tables, page.evaluate(BOXES_AT_EACH_END), strict=True):
                assert len(boxes) == rules.players + 1
                assert all(0 <= box["left"] < box["right"] <= width for box in boxes)
                for a, b in itertools.combinations(boxes, 2):
                    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                    down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                    assert min(across, down) <= 0, (width, rules.players)
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_viewer_inside_another_page(tmp_path):
    rules = Rules.preset("hungarian", players=3)
    hands = [hand for hand in random_hands(rules, 5, passing=2) if hand.carried][:2]
    first, second = (3 * hand.episode + hand.deal + 1 for hand in hands)
    (tmp_path / "host.html").write_text(
        '<!doctype html><meta charset="utf-8"><button>own</button>'
        f'<a href="#hand-{second}">second</a>'
        f'<div style="height: 3000px"></div>{viewer(rules, hands)}',
        encoding="utf-8",
    )
    with opened(tmp_path / "host.html") as page:
        assert page.locator("body > button").bounding_box()["height"] < 30
        page.keyboard.press("n")
        assert page.inner_text(".fv-title") == f"Hand {first}"
        for _ in range(2):
            page.get_by_text("second").click()
            page.wait_for_selector(f".fv-title:text-is('Hand {second}')")
            assert 0 <= page.locator(".fv-title").bounding_box()["y"] < 900
            assert page.inner_text(".fv-carried") == f"{hands[1].carried} carried over"
            page.keyboard.press("p")
            assert page.inner_text(".fv-title") == f"Hand {first}"
    assert viewer(rules, []) == ""


def test_the_log_keeps_the_numbers_that_tell_equal_names_apart(tmp_path):
    text = history_text(RULES, [dataclasses.replace(HAND, players=("bluffer two",) * 3)])
    with opened(page_of(text, tmp_path)) as page:
        page.keyboard.press("End")
        cut = "names => names.map(name => name.scrollWidth > name.clientWidth)"
        assert page.eval_on_selector_all(".fv-line .fv-name", cut) == [False] * len(HAND.actions)


def test_the_address_follows_the_hand_and_a_missing_one_gets_a_note(tmp_path):
    hands = [dataclasses.replace(HAND, episode=number) for number in range(200)]
    with opened(page_of(history_text(RULES, hands), tmp_path, "--hands 1-160,180")) as page:
        assert not any("pot" in text for text in page.locator(".fv-hands option").all_inner_texts())
        page.get_by_label("Number of a hand").fill("150")
        page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")
        assert page.inner_text(".fv-caption") == "Anna: check"
        page.keyboard.press("v")
        page.reload()
        page.wait_for_selector(".fv-title:text('Hand 150')")
        assert cards(page) == ["Ah Kh", "? ?", "? ?"]
        page.get_by_label("View", exact=True).select_option("")
        page.goto(page.url.replace("#hand-150", "#hand-2010"))
        note = page.wait_for_selector(".fv-missing:not(:empty)").inner_text()
        assert note == "Hand 2010 is not on this page, which has hands 1 to 160, 180."
        page.clock.install()
        page.get_by_label("Next hand").click()
        page.keyboard.press("Space")
        assert page.inner_text(".fv-title") == "Hand 151"
        assert page.get_attribute(".fv-play", "aria-pressed") == "true"
        page.keyboard.press("End")
        assert page.locator('[data-seat="1"] .fv-crossed [data-card]').count() == 4


FITS = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const sizes = all(".fv-plate :not(.fv-dealer), .fv-move, .fv-pot, .fv-caption")
        .map(text => parseFloat(getComputedStyle(text).fontSize));
    const margins = all(".fv-seat, .fv-controls button").map(part => part.getBoundingClientRect())
        .flatMap(box => [box.x, box.y, innerWidth - box.right, innerHeight - box.bottom]);
    return [Math.min(...sizes) >= 11, Math.min(...margins) >= 0];
}"""


def test_eight_seats_fit_with_their_buttons_and_a_match_has_totals(tmp_path):
    rules = Rules.preset("hungarian", players=8)
    hands = random_hands(rules, 1, passing=3)
    with opened(page_of(history_text(rules, hands), tmp_path, "--hands 3-")) as page:
        page.keyboard.press("End")
        totals = [
            text.replace("\u2212", "-") for text in page.locator(".fv-total b").all_inner_texts()
        ]
        assert list(map(float, totals)) == [sum(h.rewards[s] for h in hands[:3]) for s in range(8)]
        assert page.locator(".fv-seat", has_text="match").count() == 8
        page.keyboard.press("ArrowLeft")
        for width, height in ((390, 664), (664, 390), (844, 390), (1366, 768)):
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate(FITS) == [True, True]


def test_a_carried_pot_gives_its_reason(tmp_path):
    rules = Rules.preset("hungarian", players=3)
    short = Hand(0, 0, 0, ("a", "b", "c"), HAND.cards, (0, 0), (-1, -1, -1))
    unopened = dataclasses.replace(short, episode=1, actions=(1,) * 6)
    (tmp_path / "hands.jsonl").write_text(history_text(rules, [short, unopened]))
    reasons = re.findall("carried to the next deal, because (.*)", ferbl(f"replay {tmp_path}").out)
    assert reasons == ["too few seats came in", "nobody bet on four cards"]
