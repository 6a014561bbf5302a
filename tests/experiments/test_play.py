"""`ferbl play`."""

import io
import json
import os
import random
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from commands import COMMAND, ferbl
from ferbl_agents.ranges import odds
from ferbl_env import Game, Rules
from ferbl_experiments.app import session
from measuring import use_rough_worths

CARD = r"\b[AKOUT987][hbla]\b"


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr(odds, "SAMPLES", 100)

    def run(flags, typed=""):
        stream = io.TextIOWrapper(io.BytesIO(typed)) if isinstance(typed, bytes) else typed
        monkeypatch.setattr(
            sys, "stdin", io.StringIO(stream) if isinstance(stream, str) else stream
        )
        return ferbl(f"play {flags}")

    return run


def history(path="hands.jsonl"):
    header, *hands = map(json.loads, Path(path).read_text().splitlines())
    return Rules(**header["rules"]), hands


class Dabbler(io.StringIO):
    """A person who reads the screen, asks for hints and tries moves at random."""

    def __init__(self):
        super().__init__()
        self.rng = random.Random(0)

    def readline(self, size=-1):
        screen = sys.stdout.getvalue()
        if screen.endswith("turn up > ") and self.rng.random() < 0.7:
            held = re.findall(CARD, re.findall("you hold.*", screen)[-1])
            return " ".join(self.rng.sample(held, 2)) + "\n"
        return self.rng.choice(["call", "call", "call", "raise 2", "pass", "hint", "score"]) + "\n"


@pytest.mark.parametrize(
    "game", ["--players 3", "--rules austrian --players 3", "--rules hungarian --set ties=split"]
)
def test_the_screen_shows_all_that_the_seat_may_see_and_no_other_card(play, game, monkeypatch):
    monkeypatch.setattr("ferbl_agents.ranges.hidden_cards.MAX_DEALS", 200)
    monkeypatch.setattr("ferbl_agents.expert.rounds._MOST_ITERATIONS", 5)
    use_rough_worths(monkeypatch)
    flags = f"loose bluffer {game} --set max_raises=2 --deals 20 --seed 3 --out hands.jsonl"
    status, out, _ = play(flags, Dabbler())
    (rules, hands), screens = history(), re.split(r"^Deal \d+", out, flags=re.MULTILINE)[1:]
    assert (status, len(hands), len(screens)) == (0, 20, 20)
    outcomes = set()
    for hand, screen in zip(hands, screens, strict=True):
        # Alone, a deal is a first one, so turn the table until its first position is seat 0.
        turn = hand["deal"] % rules.players
        seat = (hand["players"].index("you") - turn) % rules.players
        game = Game(rules.replace(deals=1), cards=[hand["cards"][turn:] + hand["cards"][:turn]])
        for action in hand["actions"]:
            game.apply(action)
        view, (result,) = game.view(seat), game.results
        allowed = set(view.cards).union(*view.face_up, *result.shown)
        assert set(re.findall(CARD, screen)) == allowed
        before_the_end = screen.rpartition(" > ")[0]
        assert set(re.findall(CARD, before_the_end)) <= set(view.cards).union(*view.face_up)
        outcomes.add(result.outcome)
    assert outcomes >= {"showdown", "uncontested"}
    assert "expert-search would play" in out
    assert "Worth in visos: " in out
    assert ferbl("replay hands.jsonl").status == 0


@pytest.mark.parametrize("preset", ["czech", "hungarian"])
def test_the_score_is_the_historys_and_the_first_position_goes_round(play, preset):
    flags = f"tight call --rules {preset} --players 3 --deals 9 --seed 1 --json"
    result, again = (play(flags, "call\n" * 99).json for _ in range(2))
    _, hands = history(result["history"])
    assert result["history"] != again["history"]
    assert hands == history(again["history"])[1]
    for player in result["players"]:
        won = sum(hand["rewards"][hand["players"].index(player["name"])] for hand in hands)
        assert player["score"] == pytest.approx(won)
    assert [hand["players"][hand["deal"]] for hand in hands] == ["you", "tight", "call"] * 3


def test_a_mistyped_move_is_asked_again(play):
    typed = b"\xef\xbb\xbfviso\r\n\r\nflop\n\xff\x1b[2J\nraise 9\npass\n" + b"bet " * 9000
    typed += "\nbet 1 bet 1\nhelp\npravidla\nZAVÍRÁM\r\n".encode()
    status, out, err = play("call --players 2 --seat 1 --out hands.jsonl", typed)
    assert (status, err) == (0, "")
    assert [hand["actions"] for hand in history()[1]] == [[1, 1, 1]]
    for said in ("'flop' is not a move", "'raise 9' is not legal", "limit", "2 moves", "zavírám"):
        assert said in out
    assert "\x1b" not in out


def test_leaving_at_once_leaves_no_file(play):
    status, out, _ = play("equity", "quit\nviso\n")
    assert (status, list(Path("runs").iterdir())) == (0, [])
    assert "0 deals finished" in out


def test_a_table_that_never_asks_the_person_ends(play):
    assert play("pass --players 2 --seat 1 --json").json["deals"] == 100


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_ctrl_c_at_a_terminal_keeps_the_finished_deals():
    (master, slave), patience = os.openpty(), 180  # seconds, enough to compile the engine
    flags = ["play", "call", "--players", "2", "--fast", "--out", "hands.jsonl"]
    environment = {**os.environ, "TERM": "xterm-256color"}
    environment.pop("NO_COLOR", None)
    process = subprocess.Popen(
        [*COMMAND, *flags],
        stdin=slave,
        stdout=slave,
        stderr=slave,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def screen_up_to(text):
        screen = b""
        while text not in screen:
            assert select.select([master], [], [], patience)[0], screen
            screen += os.read(master, 4096)
        return screen

    try:
        assert b"48;5;231m" in screen_up_to(b"viso > ")  # the white of a card
        for typed, prompt in [(b"viso\n", b"leave > "), (b"\n", b"viso > ")]:
            os.write(master, typed)
            screen_up_to(prompt)
        assert len(history()[1]) == 1
        # readline misses a signal that comes between its prompt and its wait for a key.
        while not select.select([master], [], [], 1)[0] and process.poll() is None:
            process.send_signal(signal.SIGINT)
        assert b"Traceback" not in screen_up_to(b"ferbl replay hands.jsonl")
        assert process.wait(patience) == 0
    finally:
        process.kill()
        os.close(master)
        os.close(slave)


def test_the_default_opponent(play):
    assert session.house_agent(Rules.preset("czech")) == "expert"
    names = [each["name"] for each in play("--players 3 --set ante=7 --json").json["players"]]
    assert names == ["you", "expert-search 1", "expert-search 2"]


BOTS = """
class Diarist:
    def start_match(self, rules, seat):
        assert not hasattr(self, "seat")
        self.seat, self.deals = seat, []

    def act(self, view):
        assert (view.seat, view.deal) == (self.seat, len(self.deals))
        assert view.returns[self.seat] == sum(self.deals)
        return 1

    def end_deal(self, result):
        self.deals.append(result.rewards[self.seat])
        print("diary", self.seat, len(self.deals), self.deals[-1])

class Cheat:
    def act(self, view):
        return 99 if view.deal else 1
"""


def test_each_seat_has_its_own_bot_whose_hooks_are_called(play):
    Path("bots.py").write_text(BOTS)
    flags = "bots.py:Diarist --players 3 --set deals=2 --deals 4 --out hands.jsonl --json"
    outcome = play(flags, "call\n" * 20)
    assert outcome.json["deals"] == 4
    assert re.findall("diary (.*)", outcome.err) == [
        f"{seat} {hand['deal'] + 1} {float(hand['rewards'][seat])}"
        for hand in history()[1]
        for seat, name in enumerate(hand["players"])
        if name != "you"
    ]


def test_a_bots_fault_ends_the_game_without_showing_its_cards(play):
    Path("bots.py").write_text(BOTS)
    status, _, err = play("bots.py:Cheat --set deals=2 --out hands.jsonl", "call\n" * 9)
    assert (status, len(history()[1]), re.findall(CARD, err)) == (2, 1, [])
    assert "answered 99 for seat 1" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("tigt", "did you mean 'tight'"),
        ("call call --players 2", "need 3 seats"),
        ("call --seat 4", "seat must be"),
        ("call --deals 0", "deals must be"),
        ("call --out old.jsonl", "exists already"),
    ],
)
def test_bad_input_is_refused_before_the_game(play, flags, message):
    Path("old.jsonl").write_text("kept")
    status, out, err = play(flags)
    assert (status, out, message in err) == (2, "", True)
    assert [path.read_text() for path in Path().iterdir()] == ["kept"]


def test_a_hint_says_when_the_adviser_would_not_be_in_this_spot(play, monkeypatch):
    def notes(adviser):
        monkeypatch.setattr(session, "house_agent", lambda rules: adviser)
        out = play("raise --players 2 --seat 0 --deals 2", "hint\nviso\nhint\npass\n" * 2).out
        return ["mean little" in after for after in out.split("would play")[1:]]

    assert notes("pass") == [False, True] * 2
    assert notes("call") == [False] * 4


def test_a_tie_is_explained_by_position_since_seats_keep_their_numbers(play):
    flags = "call --players 2 --set ranks=4 --set suits=2 --set deals=20 --deals 20 --seed 1"
    assert "The earliest position wins a tie." in " ".join(play(flags, "call\n" * 60).out.split())


def test_the_parting_command_can_be_pasted(play):
    out = play("call --deals 1 --out 'my game.jsonl'", "pass\n").out
    assert ferbl(out.rpartition("ferbl ")[2]).status == 0
