"""Bots in other languages: the protocol, its reader, and programs that misbehave."""

import dataclasses
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from ferbl_agents import exploit, load
from ferbl_agents.bots import programs, protocol
from ferbl_agents.bots.connection import Connection
from ferbl_agents.bots.faults import BotLimits, Faults
from ferbl_agents.entrants import resolve
from ferbl_agents.entrants.running import running
from ferbl_env import Game, InputError, Rules, observation_layout
from ferbl_env.bots.errors import BotError
from ferbl_experiments import tournament
from processes import is_gone, wait_until
from sampling import PRESET_NAMES
from seating import lowest, play

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tested on Linux only")

EXAMPLES = Path(__file__).parents[2] / "agents" / "examples"
RULES = Rules.preset("heads-up")
LIMITS = BotLimits(seconds=1, gigabytes=0.2, faults=5)

ACT = "static String act(double strength, String[] legal) {"
KEEPING = 'static byte[][] kept = new byte[Integer.getInteger("kept")][]; static int moves;'
ALLOCATING = "kept[moves++ % kept.length] = new byte[1_000_000];"

# It runs the lines that a test leaves for it before each answer.
PUPPET = """
    import json, os, sys, time
    from pathlib import Path

    def once():
        return not Path("done").exists() and not Path("done").touch()

    def say(text, end="\\n"):
        print(text, end=end, flush=True)

    turn = 0
    for line in sys.stdin:
        message = json.loads(line)
        if message["type"] == "hello":
            say('{"protocol": 1, "hooks": ["start_match", "end_deal"]}')
        for item in message.get("matches", []) + message.get("results", []):
            print(message["type"], json.dumps(item), file=sys.stderr)
            say("{}")
        for view in message.get("views", []):
            turn, reply = turn + 1, {"action": view["legal_actions"][-1]}
            exec(Path("orders").read_text())
            say(json.dumps(reply))
"""


def write_program(folder, source=PUPPET):
    (folder / "main.py").write_text(textwrap.dedent(source))
    (folder / "bot.toml").write_text(f"command = {json.dumps([sys.executable, '-IS', 'main.py'])}")
    (folder / "orders").touch()
    return folder


def obeying(tmp_path_factory, limits):
    folder = write_program(tmp_path_factory.mktemp("program"))
    with running(resolve(folder, RULES), limits, folder / "log") as entrant:

        def run(orders, **options):
            (folder / "orders").write_text(orders)
            (folder / "done").unlink(missing_ok=True)
            (folder / "log").write_bytes(b"")
            return *play(entrant, RULES, **options)[:3], (folder / "log").read_text()

        yield run


@pytest.fixture(scope="module")
def obey(tmp_path_factory):
    yield from obeying(tmp_path_factory, LIMITS)


@pytest.mark.parametrize(
    ("misdeed", "message", "restarts"),
    [
        ("reply = {'action': 99}", "answered {'action': 99} for seat 0 holding", False),
        ("reply = {'action': True}", "answered {'action': True}", False),
        ("reply = {'action': 1.0}", "answered {'action': 1.0}", False),
        ("say('{\"seen\": 4}')", "{'seen': 4} is no reply to a view", True),
        ("reply = {'probabilities': [1]}", "where the legal actions are [1, 2, 3] of 4", False),
        ("reply = {'probabilities': [0, 10**400, 0, 0]}", "answered", False),
        ("reply = {'probabilities': [0, float('nan'), 0, 0]}", "answered", False),
        ("reply = {'probabilities': [1, 0, 0, 0]}", "unsound probabilities", False),
        ("say('thinking')", "wrote 'thinking', which is not a JSON object", True),
        ("reply = [1]", "not a JSON object", True),
        ("say('[' * 50_000)", "not a JSON object", True),
        ("os.write(1, b'\\xff\\xfe\\xfa\\n')", "not a JSON object", True),
        ("[say('x' * 9999, '') for _ in iter(int, 1)]", "more than 65,536 bytes", True),
        ("say('{\"act', ''); os._exit(3)", "status 3 in the middle of the line '{\"act'", True),
        ("os.close(1); time.sleep(99)", "closed its output", True),
        ("time.sleep(99) if not os.fork() else os._exit(0)", "exited with status 0", True),
        ("os.abort()", "killed by SIGABRT", True),
    ],
)
def test_one_misdeed_costs_one_move(obey, misdeed, message, restarts):
    faults, answers, masks, log = obey(f"if turn == 4 and once(): {misdeed}")
    assert (faults.count, faults.retired, message in faults.first) == (1, False, True)
    assert np.flatnonzero(lowest(answers, masks)).tolist() == [3]
    assert (log.count("start_match") > 20) == restarts


def test_what_a_dying_program_said_is_its_traceback(obey):
    assert "ZeroDivisionError" in obey("if once(): 1 / 0")[0].traceback


@pytest.mark.parametrize(
    ("hang", "hint"), [("", "must flush"), ("say('{\"action\": 1}', '')", "has no end")]
)
def test_a_missing_or_partial_line_retires_a_program(obey, hang, hint):
    faults, answers, masks, _ = obey(f"if turn == 4:\n  {hang}\n  time.sleep(99)")
    assert (faults.count, faults.retired, "more than 1 s" in faults.first) == (1, True, True)
    assert np.flatnonzero(~lowest(answers, masks)).tolist() == [0, 1, 2]
    assert hint in faults.traceback


def test_the_time_limit_is_for_each_answer(obey):
    assert obey("if turn < 7: time.sleep(0.2)")[0] == Faults()


def test_a_line_too_many_is_never_taken_for_an_answer(obey):
    faults = obey("if turn == 20: say(json.dumps(reply) + '\\n{}', '\\n'); time.sleep(0.1)")[0]
    assert "when it had not been asked" in faults.first


def test_probabilities_and_full_pipes(obey):
    orders = """
legal = view["legal_actions"]
reply = {"probabilities": [(a in legal) / len(legal) for a in range(4)], "note": "x" * 300}
"""
    faults, answers, masks, _ = obey(orders, tables=1100)
    assert faults == Faults()
    np.testing.assert_allclose(answers, masks / masks.sum(axis=1, keepdims=True))


def test_the_reader_returns_replies_or_faults_for_any_bytes(tmp_path):
    rng = random.Random(0)
    pieces = [b'{"action":1}', b"\n", b"\r\n", b"{", b"}", b"\0", b"\xff", b'"', b"[" * 3000]
    pieces += [b"\xef\xbb\xbf", b"9" * 5000, b" ", b"x" * 70_000, b"{}\n", b"null", b"\n"]
    outcomes = set()
    for _ in range(150):
        text = b"".join(rng.choices(pieces, k=rng.randrange(8)))
        (tmp_path / "output").write_bytes(text)
        connection, replies = Connection(["cat", "output"], tmp_path, None), []
        with pytest.raises(BotError, match=r"^the program [^\n]{1,300}$") as caught:  # noqa: PT012
            while True:
                replies.append(connection.receive(20))
        connection.close()
        lines = [line for line in text.split(b"\n")[:-1] if line.strip()]
        assert replies == [json.loads(line) for line in lines[: len(replies)]]
        outcomes.add((bool(replies), str(caught.value).split()[2]))
    assert outcomes == {(some, how) for some in (False, True) for how in ("wrote", "exited")}


def plain(item):
    if dataclasses.is_dataclass(item):
        return {field.name: plain(getattr(item, field.name)) for field in dataclasses.fields(item)}
    if hasattr(item, "_asdict"):
        return {name: plain(value) for name, value in item._asdict().items()}
    return [plain(each) for each in item] if isinstance(item, tuple) else item


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_a_view_in_json_is_the_python_view(preset):
    rules, rng = Rules.preset(preset, deals=12), random.Random(0)
    game = Game(rules, seed=1)
    while not game.done:
        view = game.view(game.seat)
        sent, expected = json.loads(protocol.view_json(7, view)), plain(view)
        strength = view.observation()[observation_layout(rules).strength].item()
        assert sent.pop("strength") == pytest.approx(strength, abs=1e-4)
        del expected["rules"], expected["to_act"]
        assert sent == {"match": 7, **expected}
        assert {type(each) for each in sent["live"]} == {bool}
        assert {type(each) for each in sent["paid"] + sent["legal_actions"]} == {int}
        game.apply(rng.choice(view.legal_actions))


def test_hooks_come_for_each_match_and_no_process_meets_cards_twice(tmp_path):
    write_program(tmp_path).joinpath("orders").write_text(
        "if not view['deal']: print('cards', os.getpid(), view['match'], view['seat'], "
        "*view['cards'][:2], file=sys.stderr)"
    )
    rules, out = RULES.replace(deals=3), tmp_path / ".run"
    result = tournament({"x": tmp_path, "y": "call", "z": "raise"}, rules, episodes=12, out=out)
    lines = [line.split() for line in (out / "logs/bot-1-x.log").read_text().splitlines()]
    kinds = [line[0] for line in lines]
    assert (kinds.count("start_match"), kinds.count("end_deal")) == (8, 24)
    seen = {tuple(line[1:]) for line in lines if line[0] == "cards"}
    assert len({(pid, *cards) for pid, _, _, *cards in seen}) == len(seen) == 8
    assert len({(pid, seat) for pid, _, seat, *_ in seen}) == len({pid for pid, *_ in seen})
    assert result.standing("x").raw == result.standing("z").raw


def test_what_a_program_prints_before_a_reply_is_passed_on_with_it(tmp_path, monkeypatch, capsys):
    script = "echo {}; until [ -e go ]; do sleep 0.01; done; echo last >&2; echo {}; : >done; cat"
    read = Connection._read

    def read_late(connection):
        (tmp_path / "go").touch()
        wait_until((tmp_path / "done").exists)
        return read(connection)

    monkeypatch.setattr(Connection, "_read", read_late)
    connection = Connection(["sh", "-c", script], tmp_path, None)
    assert [connection.receive(60), connection.receive(60)] == [{}, {}]
    connection.close()
    assert capsys.readouterr().err == "last\n"


def example(language, folder, edits=None):
    shutil.copytree(EXAMPLES / language, folder := folder / language)
    for old, new in (edits or {}).items():
        (folder / "Bot.java").write_text((folder / "Bot.java").read_text().replace(old, new))
    if not shutil.which(tool := {"c": "cc", "java": "javac", "javascript": "node"}[language]):
        pytest.skip(f"{tool} is not installed")
    if language == "c":
        subprocess.run(["cc", "-Wall", "-Werror", "-o", "bot", "bot.c"], cwd=folder, check=True)
    if language == "java":
        quick_start = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]
        javac = ["javac", *quick_start, "-Xlint", "-Werror", "Bot.java"]
        subprocess.run(javac, cwd=folder, check=True)
    return folder


class Twin:
    """It plays as the example in one of the languages."""

    def __init__(self, rules, language):
        self.place, self.language = observation_layout(rules), language

    def probabilities(self, observations, masks):
        strength = observations[:, self.place.strength].astype(float).round(4)
        high, low = (load(name).probabilities(observations, masks) for name in ("raise", "pass"))
        if self.language == "c":
            return high * strength**4 + low * (1 - strength**4)
        if self.language == "java":
            return np.where(strength > 0.75, high, low)
        stays = (strength > 0.5) | (observations[:, self.place.to_call] == 0) | ~masks[:, :1]
        calm = np.where(stays, np.eye(masks.shape[1])[1], low)
        return np.where((strength > 0.9) | ~masks[:, 1:2], high, calm)


@pytest.mark.parametrize("language", ["javascript", "c", "java"])
def test_an_example_plays_as_its_twin_in_python(language, tmp_path):
    rules = Rules.preset("austrian", players=3)
    packed = resolve(example(language, tmp_path), rules).packed()
    shutil.rmtree(tmp_path / language)
    answers = []
    for given in (packed, Twin(rules, language)):
        with running(resolve(given, rules), BotLimits(seconds=30)) as entrant:
            faults, chances, _, _ = play(entrant, rules, tables=200, seats=(0, 2))
        assert faults == Faults()
        answers.append(chances)
    np.testing.assert_allclose(*answers, atol=1e-3)


@pytest.fixture(scope="module")
def obey_in_little_memory(tmp_path_factory):
    yield from obeying(tmp_path_factory, BotLimits(seconds=30, gigabytes=0.01))


@pytest.mark.parametrize(
    ("orders", "faulty_moves"),
    [
        ("import mmap; kept = mmap.mmap(-1, 10**9, mmap.MAP_PRIVATE); time.sleep(0.1)", []),
        ("kept = b'x' * 2 * 10**8; time.sleep(99)", [3]),
        ("kept = os.wait() if os.fork() else [b'x' * 2 * 10**8, time.sleep(99)]", [3]),
    ],
    ids=["only reserved", "held", "held by a child"],
)
def test_a_program_is_judged_by_the_memory_that_it_holds(
    obey_in_little_memory, orders, faulty_moves
):
    faults, answers, masks, _ = obey_in_little_memory(f"if turn == 4 and once(): {orders}")
    assert np.flatnonzero(lowest(answers, masks)).tolist() == faulty_moves
    assert (faults.count, faults.retired) == (len(faulty_moves), False)
    assert not faulty_moves or "more than its memory limit of 0.01 GB" in faults.first


@pytest.fixture(scope="module")
def keeper(tmp_path_factory):
    return example("java", tmp_path_factory.mktemp("keeper"), {ACT: KEEPING + ACT + ALLOCATING})


@pytest.mark.parametrize(("kept", "is_too_much"), [(64, False), (600, True)])
def test_java_is_judged_by_what_it_keeps_on_a_host_of_any_size(kept, is_too_much, keeper, tmp_path):
    folder = shutil.copytree(keeper, tmp_path / "java")
    command = f"java -XX:MaxRAM=128g -Dkept={kept} -cp . Bot"
    (folder / "bot.toml").write_text(f'command = "{command}"')
    limits = BotLimits(seconds=30, gigabytes=0.3, faults=1)
    with running(resolve(folder, RULES), limits, tmp_path / "log") as entrant:
        faults = play(entrant, RULES, tables=700)[0]
    if is_too_much:
        assert "more than its memory limit of 0.3 GB" in faults.first
    else:
        assert (faults, (tmp_path / "log").read_text()) == (Faults(), "")


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"#!/usr/bin/env sh\r\n", r"Windows line ends \(CRLF\)"),
        (b"#!/bin/sh\r\n", r"Windows line ends \(CRLF\)"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"),
    ],
)
def test_a_script_that_was_saved_on_windows_is_told_so(start, cause, tmp_path):
    (tmp_path / "run").write_bytes(start + b"cat\n")
    (tmp_path / "run").chmod(0o700)
    (tmp_path / "bot.toml").write_text('command = "./run"')
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_a_program_plays_in_other_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(write_program(tmp_path))
    spec = f"cmd:{shlex.quote(sys.executable)} -IS main.py --level=3"
    assert (resolve(spec).name, resolve(f"a={spec}").name) == ("main", "a")
    view = Game(RULES).view(0)
    assert load(spec, RULES).act(view) == view.legal_actions[-1]
    rules = RULES.replace(ranks=3, max_raise=1)
    assert exploit([spec, "pass"], rules, samples=100).values[0] == 1


def test_no_shell_reads_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"wrote '\$HOME \* > made; touch made'"):
        load("cmd:echo $HOME * > made; touch made")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cmd:", "empty"),
        ("cmd:echo 'a", "No closing quotation"),
        ("cmd:no-such-program", "cannot start 'no-such-program'"),
        ("cmd:true", "at its start, the program exited with status 0"),
        ("cmd:sleep 99", "did not reply within 0.5 s"),
        ("cmd:echo {}", "reply to hello"),
        ("""cmd:echo '{"protocol": 2}'""", '"protocol": 1, not 2'),
        ("""cmd:echo '{"protocol": 1, "hooks": ["end"]}'""", "only start_match and end_deal"),
    ],
)
def test_a_program_that_does_not_start(spec, message, monkeypatch):
    monkeypatch.setattr(programs, "HELLO_SECONDS", 0.5 if "sleep" in spec else 20)
    with pytest.raises(InputError, match=message):
        load(spec)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a line"),
        ("comand = 'x'", "did you mean 'command'"),
        ("command = 3", "a text or a list"),
        ("command = node bot.js", "not valid TOML"),
    ],
)
def test_a_bad_manifest_is_named(text, message, tmp_path):
    (tmp_path / "bot.toml").write_text(text)
    with pytest.raises(InputError, match=rf"bot\.toml.*{message}"):
        resolve(tmp_path)


def test_a_manifest_reads_as_people_save_it(tmp_path):
    (tmp_path / "Bot.TOML").write_text("\ufeff\r\nCommand = \"node 'my bot.js'\"\r\n", "utf-8")
    assert resolve(tmp_path).command == ("node", "my bot.js")


def test_a_loaded_program_takes_its_children_along(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run.sh").write_text("sleep 99 & echo $! > child; echo '{\"protocol\": 1}'; wait")
    bot = load("cmd:sh run.sh")
    child = int(Path("child").read_text())
    assert not is_gone(child)
    del bot
    wait_until(lambda: is_gone(child), seconds=1)


def test_a_program_does_not_inherit_this_pythons_libraries(obey):
    *_, log = obey("print('path', repr(os.environ['PYTHONPATH']), file=sys.stderr)")
    assert f"path {os.getenv('PYTHONPATH', '')!r}" in log


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_javascript_example_runs_inside_a_clone():
    """A `package.json` above it could make Node.js read it as a module, which has no `require`."""
    subprocess.run(["node", "bot.js"], cwd=EXAMPLES / "javascript", input=b"", check=True)
