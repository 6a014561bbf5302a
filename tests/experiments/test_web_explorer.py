"""The explorer, through the real server and a real browser."""

import http.server
import threading
import time
from urllib.parse import urlsplit

import numpy as np
import pytest

from browser import one_browser, opened
from commands import ferbl
from ferbl_agents import GameTree
from ferbl_env import hand_name
from web_server import JSON, serving

PHONE, LAPTOP = (390, 664), (1366, 768)
SMALL = "explore?rules=heads-up&max-raise=1&ranks=4"
PROXY = "hub.example.org"
SLOW = """import os, pathlib, time
class Bot:
    def act(self, view):
        pathlib.Path("thinker").write_text(str(os.getpid()))
        time.sleep(0.05 * (view.rules.ranks == 8))
        return view.legal_actions[0]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "slow.py").write_text(SLOW)
    flags = f"slow.py --rules heads-up --trust-host {PROXY}"
    with serving(folder, flags) as running, one_browser():
        yield running


def figure(text):
    return float(text.replace("\u2212", "-"))


def cells(page, panel=0):
    page.wait_for_selector(f".fv-grid-{panel} .fv-cell small:not(:empty)")
    read = "cells => cells.map(cell => [cell.dataset.hand, cell.lastChild.textContent])"
    found = page.eval_on_selector_all(f".fv-grid-{panel} .fv-cell", read)
    return {hand: figure(worth) for hand, worth in found if worth}


def test_the_figures_of_heads_up_are_the_exact_ones(server):
    tree, moves = GameTree("heads-up"), ("bet 2", "call 2", "bet 2")
    strategy = tree.strategy("expert")
    at, decision = next((at, each) for at, each in enumerate(tree.decisions) if each.moves == moves)
    own, paid = tree.reach(strategy)[at], 3
    chances = tree.counterfactual_reach(strategy, 1)[at] * own
    weighted = tree.counterfactual_values(strategy, 1)[at] * own + paid * chances
    names = np.array([hand_name(hand) for hand in decision.hands])
    with opened(f"{server.url}explore?rules=heads-up&moves=bet 2,call,bet 2", *LAPTOP) as page:
        shown = cells(page)
        assert "It is exact" in page.inner_text(".fv-note-0")
        page.click('[data-hand="20 points"]')
        page.wait_for_selector(".fv-listed")
        moves = page.locator(".fv-detail-0 td:last-child").all_inner_texts()
        listed = page.locator(".fv-listing td:nth-child(2)").all_inner_texts()
    assert len(shown) > 25
    played = (weighted * strategy[at]).sum(axis=0)
    for name, worth in shown.items():
        known = played[names == name].sum() / chances[names == name].sum()
        assert worth == pytest.approx(known, abs=0.0051), name
    twenty = (names == "20 points") & (chances > 0)
    by_move = weighted[:, twenty].sum(axis=1) / chances[twenty].sum()
    assert [*map(figure, moves)] == pytest.approx(by_move, abs=0.0051)
    by_hand = sorted(played[twenty] / chances[twenty], reverse=True)
    assert [*map(figure, listed)] == pytest.approx(by_hand, abs=0.0051)


def test_it_says_why_a_weaker_hand_is_worth_more_and_whose_move_is_rare(server):
    spot = "explore?rules=heads-up&moves=check,bet 2,call,bet 2"
    with opened(server.url + spot, *LAPTOP) as page:
        assert "block" in page.wait_for_selector(".fv-why").inner_text()
        page.goto(f"{server.url}explore?rules=czech&moves=viso,viso,pass")
        warning = page.wait_for_selector(".fv-grid-0 .fv-problem").inner_text()
    found = server.get("strategy", rules="czech", moves="viso,viso,pass", agent="expert")
    (rare,) = [each["seat"] for each in (found, *found["ranges"]) if each["reach"] < 0.001]
    assert warning.startswith(f"Seat {rare} hardly ever plays")


def test_it_follows_the_betting_by_address_and_a_leak_is_marked(server):
    start = f"{SMALL}&agent=tight&agent=raise"
    with opened(server.url + start, *PHONE, has_touch=True, expected=["400"]) as page:
        assert len(cells(page, 1)) == 16
        assert page.locator(".fv-grid-0 .fv-cell b").all_inner_texts()[1:5:3] == ["AKs", "AKo"]
        assert "tight" in page.locator(".fv-option").first.inner_text()
        first, second = (page.locator(f".fv-grid-{at}").bounding_box() for at in (0, 1))
        assert second["y"] + second["height"] - first["y"] < PHONE[1]
        page.locator(".fv-option", has_text="bet 1").dblclick(delay=100)
        page.locator(".fv-option", has_text="call 1").tap()
        aces = page.locator('[data-hand="four aces"]').first
        for is_chosen in ("true", "false", "true"):
            aces.tap()
            assert aces.get_attribute("aria-pressed") == is_chosen
        page.get_by_text("Play", exact=True).tap()
        page.wait_for_selector(".fv-seat")
        page.get_by_text("Explore", exact=True).tap()
        page.wait_for_selector(".fv-detail-0 :text('four aces')")
        assert page.locator(".fv-path a").all_inner_texts() == ["Start", "0: bet 1", "1: call 1"]
        page.locator(".fv-find").first.tap()
        page.locator(".fv-leak").nth(1).tap()
        flags = "--rules heads-up --set max_raise=1 --set ranks=4"
        leak = ferbl(f"exploit tight {flags} --json").json["leaks"][1]
        page.reload()
        page.wait_for_selector(".fv-marked")
        marked = page.eval_on_selector_all(".fv-marked", "cells => cells.map(c => c.dataset.hand)")
        assert sorted(marked) == sorted(leak["hand_names"])
        assert page.locator(".fv-path a").count() == len(leak["moves"]) + 1
        for fact in (leak["plays"], leak["better"], f"{leak['cost']:#.2g} visos a deal"):
            assert fact in page.inner_text(".fv-leaking")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE[0]
        page.goto(f"{server.url}{start}&moves=bet 9")
        page.wait_for_selector(".fv-problem:text('not legal')")
        page.get_by_text("Go to the start").tap()
        assert len(cells(page)) == 16


def test_a_failed_request_leaves_no_figure_at_another_spot_and_can_be_tried_again(server):
    with opened(f"{server.url}{SMALL}&agent=tight", *LAPTOP, expected=["ERR_FAILED"]) as page:
        at_first = cells(page)
        for name in ("betting", "strategy", "values", "leaks"):
            page.route(f"**/api/{name}*", lambda route: route.abort(), times=1)
        page.locator(".fv-option", has_text="bet 1").click()
        for failed in (".fv-problem-spot", ".fv-grid-0", ".fv-note-0"):
            retry = page.wait_for_selector(f"{failed} .fv-retry")
            assert not page.locator(".fv-grid-0 small:not(:empty):visible").count()
            retry.click()
        assert cells(page) != at_first
        page.click(".fv-find")
        page.click(".fv-leaks-0 .fv-retry")
        page.wait_for_selector(".fv-leak")
        page.go_back()
        page.wait_for_selector(".fv-situation:text('Seat 0 is to act')")
        assert cells(page) == at_first


def test_a_slow_bot_shows_progress_and_its_work_ends_when_nobody_waits(server):
    with opened(f"{server.url}explore?rules=heads-up&agent=slow", *LAPTOP) as page:
        page.wait_for_selector("progress[value]")
        thinker = (server.folder / "thinker").read_text()
        page.get_by_label("Agent").select_option("tight")
        assert len(cells(page)) == 64
        deadline = time.monotonic() + 60
        while any(str(w.pid) == thinker and w.status() != "zombie" for w in server.workers()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert server.get("strategy", rules="heads-up", ranks=2, agent="slow")["reader"]


def test_face_up_cards_and_a_matchs_pot_can_be_chosen_in_czech(server):
    start = "explore?rules=austrian&players=2&ranks=4&agent=tight&moves=check,check"
    with opened(server.url + start, *LAPTOP, locale="cs-CZ") as page:
        page.click('[data-hand="four aces"]')
        page.wait_for_selector(".fv-shown .fv-inline")
        assert "dvě stejné hodnoty\t100,0\u202f%" in page.inner_text(".fv-detail-0")
        for card in ("Ah", "Kb"):
            page.click(f'.fv-pick [data-card="{card}"]')
        page.wait_for_selector(".fv-situation:text('Na tahu je místo 1')")
        page.goto(f"{server.url}explore?rules=hungarian&players=2&ranks=3&agent=tight")
        for label, value in (("hra v zápase", "2"), ("přenesený bank", "5")):
            page.get_by_label(label).fill(value)
            page.keyboard.press("Enter")
        page.wait_for_selector(".fv-situation:text('V banku je 6')")


def test_a_link_on_another_site_opens_a_spot_but_only_on_request(server):
    spot = f"{server.url}{SMALL}&agent=tight&moves=bet 1"

    class OtherSite(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{spot}">a spot</a>'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        foreign, asked = f"http://localhost:{site.server_port}/", []
        with opened(foreign, others=[server.url]) as page:
            page.on("request", lambda request: asked.append(request.url))
            page.get_by_text("a spot").click()
            page.wait_for_selector(".fv-landing")
            assert not [url for url in asked if "/api/" in url or url.endswith(".js")]
            page.get_by_text("Open").click()
            assert len(cells(page)) == 16
        site.shutdown()
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert server.send("GET", "/api/state", None, link)[0] == 403
    assert "<b>" not in server.send("GET", '/explore?"><b>', None, link)[1]


def test_the_pages_work_under_a_proxys_path_and_its_one_trusted_host(server):
    def forward(route):
        path = route.request.url.removeprefix(f"{server.url}proxy/8041/")
        assert path != route.request.url
        route.fulfill(response=route.fetch(url=server.url + path))

    with opened(f"{server.url}{SMALL}&agent=tight") as page:
        cells(page)
        page.route("**/*", forward)
        page.goto(f"{server.url}proxy/8041/{SMALL}&agent=tight")
        page.locator(".fv-option", has_text="bet 1").click()
        page.get_by_text("Play", exact=True).click()
        page.wait_for_selector(".fv-choice")
        assert urlsplit(page.url).path == "/proxy/8041/"
    for status, headers in [
        (200, {"Host": PROXY, "Origin": f"https://{PROXY}"}),
        (200, {"Origin": f"https://{PROXY}", "Sec-Fetch-Site": "same-origin"}),
        (403, {"Host": f"other.{PROXY}"}),
        (403, {"Host": PROXY, "Origin": f"https://{PROXY}:8443"}),
        (403, {"Host": PROXY, "Sec-Fetch-Site": "same-site"}),
    ]:
        assert server.send("GET", "/api/state", None, JSON | headers)[0] == status, headers
    assert "--trust-host takes a name" in ferbl("play --web --trust-host https://hub/").err
