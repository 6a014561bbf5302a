"""`ferbl play --web`, through the real server and a real browser."""

import http.client
import io
import json
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from browser import firefox, one_browser, opened
from commands import ferbl
from ferbl_env import Game, Rules
from sampling import PRESET_NAMES
from web_server import JSON, SEED, play_deals, serving

CARD = r"\b[AKOUT987][hbla]\b"
HOSTILE = "<img><script>alert(1)"
CRASHER = "class Bot:\n    def act(self, view):\n        raise KeyError(view.cards)"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "crasher.py").write_text(CRASHER)
    flags = f"'{HOSTILE}=loose' bluffer tight crasher.py --players 5"
    with serving(folder, flags, rough=True) as running, one_browser():
        yield running


def visible_cards(rules, hand):
    """Yield the cards that the person may know after each move of a recorded deal."""
    turn = hand["deal"] % rules.players
    seat = (hand["players"].index("you") - turn) % rules.players
    game = Game(rules.replace(deals=1), cards=[hand["cards"][turn:] + hand["cards"][:turn]])
    for action in [*hand["actions"], None]:
        view = game.view(seat)
        yield set(view.cards).union(*view.face_up, *(game.results[0].shown if game.done else ()))
        if action is not None:
            game.apply(action)


@pytest.mark.parametrize(("preset", "is_phone"), [*zip(PRESET_NAMES, [0, 1, 1, 0], strict=True)])
def test_whole_deals_are_played_and_no_response_holds_a_hidden_card(server, preset, is_phone):
    server.sit([HOSTILE], preset, players=2 if preset == "heads-up" else 8 if is_phone else 3)
    size, responses = (390, 664) if is_phone else (1366, 768), []
    with opened(server.url, *size, has_touch=bool(is_phone), reduced_motion="reduce") as page:
        page.wait_for_selector(".fv-choice")
        page.on("requestfinished", lambda request: responses.append(request.response()))
        page.reload()
        play_deals(page, 3, lambda part: part.tap() if is_phone else part.click())
        page.wait_for_selector(".fv-review table")
        assert (page.locator("img").count(), HOSTILE[:20] in page.inner_text("aside")) == (0, True)
        score, texts = page.inner_text(".fv-score"), [each.text() for each in responses]
        asked = (re.search(r"/review.*deal=(\d+)", each.url) for each in responses)
        reviews = [(deal[1], text) for deal, text in zip(asked, texts, strict=True) if deal]
    rules, seed, hands = server.last_table()
    assert (len(hands), rules.ranking) == (3, Rules.preset(preset).ranking)
    won = sum(hand["rewards"][hand["players"].index("you")] for hand in hands)
    assert float(score.split()[1].replace("\N{MINUS SIGN}", "-")) == pytest.approx(won, abs=0.01)
    states = [json.loads(text) for text in texts if text.startswith('{"turn":')]
    assert len(states) > 5
    for state in states:
        steps = [s for s in state["story"]["steps"] if s["seat"] is not None]
        moves = sum(step["kind"] not in ("forced viso", "penalty") for step in steps)
        allowed = list(visible_cards(rules, hands[state["story"]["number"] - 1]))[moves]
        assert set(re.findall(CARD, json.dumps(state))) == allowed
    assert reviews
    for deal, review in reviews:
        *_, allowed = visible_cards(rules, hands[int(deal) - 1])
        assert set(re.findall(CARD, review)) <= allowed
    assert not any(str(each) in text for text in texts for each in (SEED, seed))


def test_a_deal_of_each_preset_is_played_and_replayed_in_firefox(server, tmp_path):
    with firefox(tmp_path) as page:

        def press(selector):
            page.find_element("css selector", f".ferbl-viewer:not(.fv-busy) {selector}").click()

        for preset in PRESET_NAMES:
            server.sit(["call"], preset, players=2 if preset == "heads-up" else 4)
            page.navigate(server.url)
            while not (state := server.get("state"))["over"]:
                for place in (1, 2) * (state["phase"] == "face_up"):
                    press(f".fv-pick:nth-child({place})")
                press(":is([data-action='1'], [data-key='confirm'])")
                page.find_element("css selector", ".ferbl-viewer:not(.fv-busy) .fv-moves button")
            press(".fv-review a")
            assert page.find_element("css selector", ".fv-cell[aria-pressed='true']").text
        assert ferbl(f"replay {server.folder} --html {tmp_path}/hands.html").status == 0
        page.navigate((tmp_path / "hands.html").as_uri())
        assert page.find_element("css selector", ".fv-pot:not(:empty)").text.startswith("pot ")


def test_a_reload_a_double_click_and_a_stale_tab_play_no_second_move(server):
    server.sit(["call"], "heads-up")
    with opened(server.url, expected=["409"]) as page:
        page.wait_for_selector(".fv-choice")
        page.get_by_text("Rules", exact=True).click()
        page.get_by_text("Close", exact=True).click()
        page.wait_for_selector(".fv-calm", state="attached")
        before, stale = server.get("state"), page.context.new_page()
        stale.goto(server.url)
        stale.wait_for_selector(".fv-choice")
        page.dblclick('[data-action="1"]', delay=200)
        page.wait_for_selector(".fv-own")
        after = server.get("state")
        assert sum(step["seat"] == before["seat"] for step in after["story"]["steps"]) == 1
        stale.click('[data-action="2"]')
        assert "another tab" in stale.wait_for_selector(".fv-alert:not(:empty)").inner_text()
        page.reload()
        for tab in (page, stale):
            tab.wait_for_selector(".fv-choice")
        assert page.inner_text(".fv-body") == stale.inner_text(".fv-body")
    assert server.get("state") == after


def test_czech_the_keyboard_a_hint_and_a_new_table(server):
    server.sit(["call"], "heads-up")
    with opened(server.url, 390, 664, locale="cs-CZ", expected=["400"]) as page:
        page.wait_for_selector(".fv-choice")
        page.get_by_text("Pravidla", exact=True).click()
        assert "čtyři esa až čtyři sedmičky" in page.inner_text(".fv-help")
        page.keyboard.press("Escape")
        page.keyboard.press("h")
        page.wait_for_selector(".fv-choice small:text('%')")
        for key in ("Digit1", "Digit1", "n"):
            page.wait_for_selector(".fv-choice")
            with page.expect_response(re.compile("/api/(move|deal)")):
                page.keyboard.press(key)
            page.wait_for_function("() => !document.querySelector('.fv-busy')")
        assert page.inner_text(".fv-title") == "Hra 2"
        page.get_by_text("English").click()
        page.get_by_text("Table", exact=True).click()
        page.get_by_label("Seats").select_option("5")
        page.get_by_label("Game").select_option("austrian")
        page.get_by_label("Opponent 2").select_option("tight")
        page.get_by_text("House rules").click()
        page.get_by_label("Ranks", exact=True).fill("2")
        page.keyboard.press("Enter")
        problem = page.wait_for_selector("dialog .fv-problem:text('has 8 cards')").bounding_box()
        assert problem["y"] + problem["height"] < 664
        page.get_by_label("Ranks", exact=True).fill("6")
        page.keyboard.press("Enter")
        page.wait_for_selector('.fv-table[data-seats="5"]')
    state = server.get("state")
    assert (state["rules"]["options"]["ranks"], state["opponents"][:2]) == (6, ["call", "tight"])


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "ferbl.example"},
        {"Host": "localhost.example:80"},
        {"Origin": "http://ferbl.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_foreign_requests_are_refused(server, headers):
    before = server.sit(["call"], "heads-up")
    body = json.dumps({"turn": before["turn"], "action": 1})
    for request in (("GET", "/", None), ("GET", "/api/state", None), ("POST", "/api/move", body)):
        assert server.send(*request, JSON | headers)[0] == 403
    assert server.get("state") == before


def test_bad_requests_get_a_clear_error_and_change_nothing(server):
    before = server.sit(["call"], "heads-up")
    czech, rules_file = {"rules": "czech"}, str(server.folder / "rules.toml")
    Path(rules_file).write_text("players = 3")
    for name, fields, words in [
        *(("move", {"action": action}, "not among") for action in (0, 99, True, 1.0, "1", None)),
        ("deal", {}, "no new deal"),
        ("table", {"rules": {"rules": rules_file}}, "unknown preset"),
        ("table", {"rules": czech | {"players": "99"}}, "players must be"),
        ("table", {"rules": czech | {"\ud800": "1"}}, "unknown option"),
        ("table", {"rules": 3}, "must be an object"),
        ("table", {"rules": czech, "opponents": ["crasher.py"]}, "unknown agent"),
        ("table", {"rules": czech, "opponents": ["cmd:touch made"]}, "unknown agent"),
        ("table", {"rules": czech, "opponents": [["call"]]}, "unknown agent"),
        ("table", {"rules": czech | {"ante": "3"}, "opponents": ["expert"]}, "no strategy"),
    ]:
        status, reply = server.post(name, **fields)
        assert (status, words in reply["error"]) == (400, True), reply
    for status, *request in [
        (400, "POST", "/api/move", "{"),
        (400, "POST", "/api/move", "[" * 8000),
        (400, "POST", "/api/move", b"\xff"),
        (413, "POST", "/api/move", " " * 9000),
        (415, "POST", "/api/move", "{}", {"Content-Type": "text/plain"}),
        (409, "POST", "/api/move", '{"turn": 1, "action": 1}'),
        (405, "GET", "/api/move"),
        (404, "GET", "/hands.jsonl"),
        (414, "GET", "/api/betting?moves=" + "p" * 9000),
        (400, "GET", "/api/betting?rules=czech&moves=raise+9"),
        (400, "GET", "/api/betting?rules=hungarian&deal=1&carried=99999"),
        (400, "GET", "/api/strategy?rules=czech&agent=crasher.py"),
        (400, "GET", "/api/strategy?rules=czech&agent=crasher"),
        (409, "GET", "/api/review"),
        (400, "GET", f"/api/review?table={before['table']}&deal=1"),
        (400, "GET", f"/api/beliefs?table={before['table']}"),
        (400, "GET", "/api/betting?rules=czech&max_rise=4"),
        (400, "GET", "/api/betting?rules=czech&cards=Ah"),
        (400, "GET", "/api/hands?rules=czech&agent=tight&hand=none"),
        (404, "GET", "/static/../pages.py"),
    ]:
        found, reply = server.send(*request)
        assert (found, bool(reply["error"])) == (status, True), request
    assert server.get("state") == before


def test_a_bots_fault_stops_its_table_without_giving_its_cards_away(server):
    server.sit(["crasher"], "heads-up")
    _, state = server.post("move", action=1)
    assert (state["halted"], state["moves"]) == (True, [])
    own = state["story"]["seats"][state["seat"]]["cards"]
    assert set(re.findall(CARD, json.dumps(state))) == set(own)
    assert server.sit(["call"], "heads-up")["moves"]


def test_it_listens_on_loopback_alone_and_a_taken_port_gets_one_line(server):
    port = urlsplit(server.url).port
    owners = psutil.Process().children()
    sockets = [each for child in owners for each in child.net_connections() if not each.raddr]
    assert [tuple(each.laddr) for each in sockets] == [("127.0.0.1", port)]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = ferbl(f"play --web --port {taken.getsockname()[1]} --out hands.jsonl")
    assert (status, err.count("\n"), "in use" in err) == (2, 1, True)
    assert not Path("hands.jsonl").exists()


def test_the_browser_and_the_terminal_play_the_same_game(tmp_path, monkeypatch):
    flags = "loose bluffer --rules hungarian --players 3 --deals 4"
    with serving(tmp_path, flags) as server:
        while not (state := server.get("state"))["finished"]:
            assert server.post("deal" if state["over"] else "move", action=1)[0] == 200
        assert server.post("deal")[0] == 400
        # Ctrl-C then finds a request that is waiting for a worker.
        waiting = http.client.HTTPConnection(urlsplit(server.url).netloc)
        waiting.request("GET", "/api/strategy?rules=czech&agent=tight")
        server.get("state")
    waiting.close()
    monkeypatch.setattr("sys.stdin", io.StringIO("call\n" * 99))
    ferbl(f"play {flags} --seed {SEED} --out typed.jsonl")
    assert Path("typed.jsonl").read_text() == (tmp_path / "hands.jsonl").read_text()
