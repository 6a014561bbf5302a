"""`ferbl play --web`, through the real server and a real browser."""

import contextlib
import http.client
import io
import json
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

from browser import opened
from commands import COMMAND, ferbl
from ferbl_env import Game, Rules
from sampling import PRESET_NAMES

CARD = r"\b[AKOUT987][hbla]\b"
SEED = 918273645546372819
HOSTILE = "<img><script>alert(1)"
JSON = {"Content-Type": "application/json"}
CRASHER = "class Bot:\n    def act(self, view):\n        raise KeyError(view.cards)"
IN_VIEW = """() => [...document.querySelectorAll(".fv-seat, .fv-moves button, .fv-status")]
    .map(part => part.getBoundingClientRect())
    .every(box => Math.min(box.x, box.y, innerWidth - box.right, innerHeight - box.bottom) >= 0)"""


class Server:
    def __init__(self, url, folder):
        self.url, self.folder = url, folder

    def send(self, method, path, body=None, headers=JSON):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=200)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def get(self, name, **fields):
        status, reply = self.send("GET", f"/api/{name}?{urlencode(fields)}")
        assert status == 200, reply
        return reply

    def post(self, name, **fields):
        fields = {"turn": self.get("state")["turn"], **fields}
        return self.send("POST", f"/api/{name}", json.dumps(fields))

    def sit(self, opponents, rules="czech", **options):
        fields = {"rules": rules, **{name: str(value) for name, value in options.items()}}
        status, state = self.post("table", rules=fields, opponents=opponents)
        assert status == 200, state
        return state

    def last_table(self):
        """The rules, seed and hands under the history's last header."""
        lines = [json.loads(x) for x in (self.folder / "hands.jsonl").read_text().splitlines()]
        start = max(at for at, line in enumerate(lines) if "format" in line)
        return Rules(**lines[start]["rules"]), lines[start]["seed"], lines[start + 1 :]


@contextlib.contextmanager
def serving(folder, flags):
    line = f"play --web --port 0 --no-browse --fast --out hands.jsonl --seed {SEED} {flags}"
    with subprocess.Popen(
        [*COMMAND, *shlex.split(line)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            url = command.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), command.stderr.read()
            yield Server(url, folder)
            children = psutil.Process(command.pid).children(recursive=True)
            command.send_signal(signal.SIGINT)
            out, err = command.communicate(timeout=60)
        finally:
            command.kill()
    assert (command.returncode, "Traceback" in err, "with seed" in out) == (0, False, True), err
    assert not any(child.is_running() for child in children)
    assert ferbl(f"replay {folder}/hands.jsonl").status == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "crasher.py").write_text(CRASHER)
    with serving(folder, f"'{HOSTILE}=loose' bluffer tight crasher.py --players 5") as running:
        yield running


def make_a_move(page, press):
    page.wait_for_selector(".fv-choice")
    assert page.evaluate(IN_VIEW)
    if page.locator(".fv-pick").count():
        press(page.locator(".fv-pick").nth(3))
        press(page.locator(".fv-seat.fv-acting .fv-card").nth(1))
    staying = page.locator('[data-action="1"]')
    with page.expect_response(re.compile("/api/(move|deal)")) as response:
        press(staying if staying.count() else page.locator(".fv-choice").last)
    page.wait_for_function("() => !document.querySelector('.fv-busy')")
    return response.value.json()


def play_deals(page, count, press=lambda part: part.click()):
    while not ((state := make_a_move(page, press))["over"] and state["story"]["number"] >= count):
        pass
    page.wait_for_selector(".fv-deal")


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
        page.on("response", responses.append)
        page.reload()
        play_deals(page, 3, lambda part: part.tap() if is_phone else part.click())
        page.wait_for_selector(".fv-review table")
        assert (page.locator("img").count(), HOSTILE[:20] in page.inner_text("aside")) == (0, True)
        score, texts = page.inner_text(".fv-score"), [each.text() for each in responses]
    rules, seed, hands = server.last_table()
    assert (len(hands), rules.ranking) == (3, Rules.preset(preset).ranking)
    won = sum(hand["rewards"][hand["players"].index("you")] for hand in hands)
    assert float(score.split()[1].replace("\N{MINUS SIGN}", "-")) == pytest.approx(won, abs=0.01)
    states = [json.loads(text) for text in texts if '"story":' in text]
    assert len(states) > 5
    for state in states:
        steps = [s for s in state["story"]["steps"] if s["seat"] is not None]
        moves = sum(step["kind"] not in ("forced viso", "penalty") for step in steps)
        allowed = list(visible_cards(rules, hands[state["story"]["number"] - 1]))[moves]
        assert set(re.findall(CARD, json.dumps(state))) == allowed
    for review in (json.loads(text) for text in texts if '"total":' in text):
        *_, allowed = visible_cards(rules, hands[review["deal"] - 1])
        assert set(re.findall(CARD, json.dumps(review))) <= allowed
    assert not any(str(each) in text for text in texts for each in (SEED, seed))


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
    with opened(server.url, locale="cs-CZ", expected=["400"]) as page:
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
        page.get_by_label("Opponent 2").select_option("tight")
        page.get_by_text("House rules").click()
        page.get_by_label("ranks").fill("2")
        page.keyboard.press("Enter")
        assert "cards" in page.wait_for_selector("dialog .fv-problem:not(:empty)").inner_text()
        page.get_by_label("ranks").fill("6")
        page.keyboard.press("Enter")
        page.wait_for_selector('.fv-table[data-seats="5"]')
    state = server.get("state")
    assert (state["rules"]["options"]["ranks"], state["opponents"][:2]) == (6, ["call", "tight"])


def test_the_explorer_follows_the_betting_by_address_and_jumps_to_a_leak(server):
    start = "explore?rules=heads-up&max_raise=1&ranks=4&agent=tight&agent=raise"
    with opened(server.url + start, 390, 664, has_touch=True, expected=["400"]) as page:
        page.wait_for_selector(".fv-panel:nth-child(2) .fv-cell")
        assert page.locator("button.fv-cell").count() == 2 * 16
        page.locator(".fv-option", has_text="bet 1").tap()
        page.locator(".fv-option", has_text="call 1").tap()
        page.locator('[data-hand="four aces"]').first.tap()
        page.wait_for_selector(".fv-detail td:text('\N{PLUS-MINUS SIGN}')")
        page.reload()
        assert "four aces" in page.wait_for_selector(".fv-detail").inner_text()
        assert page.locator(".fv-path a").all_inner_texts() == ["Start", "0: bet 1", "1: call 1"]
        page.go_back()
        page.wait_for_selector(".fv-situation:text('Seat 1 is to act')")
        page.locator(".fv-find").first.tap()
        page.locator(".fv-leak").nth(1).tap()
        leak = ferbl("exploit tight --rules heads-up --set max_raise=1 --set ranks=4 --json").json
        page.wait_for_selector(f".fv-situation:text('Seat {leak['leaks'][1]['seat']} is to act')")
        page.wait_for_function(
            "count => document.querySelectorAll('.fv-path a').length == count",
            arg=len(leak["leaks"][1]["moves"]) + 1,
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.goto(f"{server.url}{start}&moves=bet 9")
        assert "not legal" in page.wait_for_selector(".fv-alert:not(:empty)").inner_text()
        assert page.locator(".fv-path a").all_inner_texts() == ["Start"]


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
        (400, "GET", "/api/review"),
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
