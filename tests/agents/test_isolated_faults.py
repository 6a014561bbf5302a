"""Bots that misbehave in their own processes."""

import reprlib
import sys
import textwrap

import numpy as np
import pytest

from ferbl_agents.bots.faults import BotLimits, Faults
from ferbl_agents.bots.isolation import servers
from ferbl_agents.entrants import resolve
from ferbl_agents.entrants.running import running
from ferbl_env import Rules
from processes import is_gone, wait_until
from seating import lowest, play, write_bot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tested on Linux only")

RULES = Rules.preset("heads-up")
LIMITS = BotLimits(seconds=1, gigabytes=0.3, faults=5)
LOG_BYTES = 200_000

# Loading costs a second, so one bot serves many tests: it runs the lines that each leaves for it.
PUPPET = """
    import ctypes, os, random, signal, subprocess, sys, time
    from pathlib import Path
    import numpy as np

    HERE, asked = Path(__file__).parent, []

    def obey(answer, **given):
        asked.append(1)
        names = {**globals(), **given, "answer": answer, "turn": len(asked)}
        exec((HERE / "orders").read_text(), names)
        return names["answer"]

    def once():
        return not (HERE / "done").exists() and not (HERE / "done").touch()

    class Bot:
        def __init__(self):
            self.rng = random.Random(0)  # for which each process builds the bot anew
            exec((HERE / "building").read_text())

        def act(self, view):
            return obey(view.legal_actions[-1], view=view, self=self)

    class Batched:
        def probabilities(self, observations, masks):
            return obey(masks / masks.sum(axis=1, keepdims=True), masks=masks)
"""


class Puppet:
    def __init__(self, entrant, folder):
        self.entrant, self.folder, self.log = entrant, folder, folder / "logs" / "bot.log"

    def play(self, orders, building="", **options):
        (self.folder / "orders").write_text(textwrap.dedent(orders))
        (self.folder / "building").write_text(building)
        (self.folder / "done").unlink(missing_ok=True)
        self.log.write_bytes(b"")
        return play(self.entrant, RULES, **options)[:3]

    @property
    def printed(self):
        return self.log.read_text(encoding="utf-8")


def puppet_of(class_name, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    (folder / "building").touch()
    spec = write_bot(folder, PUPPET, class_name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "LOG_BYTES", LOG_BYTES)
        patch.setenv("RUN_SEED", "918273645")
        patch.setenv("SUDO_COMMAND", "ferbl tournament --seed 918273645")
        patch.setenv("BOT_SETTING", "kept")
        with running(resolve(spec, RULES), LIMITS, folder / "logs" / "bot.log") as entrant:
            assert (entrant.is_isolated, entrant.agent) == (True, None)
            yield Puppet(entrant, folder)


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    yield from puppet_of("Bot", tmp_path_factory)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    yield from puppet_of("Batched", tmp_path_factory)


try:
    HUGE = f"answered {reprlib.repr(10**9999)[:30]}"
except ValueError:  # in older releases of Python
    HUGE = "answered an unprintable int"


@pytest.mark.parametrize(
    ("misdeed", "message"),
    [
        ("raise KeyError('oh\\nno')", "raised KeyError: 'oh\\nno' for seat 0 holding"),
        ("raise ValueError('a\\n\\ud800' * 10**6)", "raised ValueError: a \\ud800a"),
        ("raise KeyboardInterrupt", "raised KeyboardInterrupt"),
        ("sys.exit(3)", "raised SystemExit: 3"),
        ("input()", "raised EOFError"),
        ("os._exit(7)", "exited with status 7 for seat 0 holding"),
        ("ctypes.string_at(0)", "killed by SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "killed by SIGKILL"),
        ("os.killpg(0, signal.SIGTERM)", "killed by SIGTERM"),
        ("os.closerange(3, 999); time.sleep(99)", "the bot's process"),
        ("time.sleep(99) if not os.fork() else os._exit(0)", "exited with status 0"),
        ("os.kill(os.getppid(), signal.SIGKILL); time.sleep(99)", "the bot's process ended"),
        ("bytearray(10**9)", "raised MemoryError"),
        ("answer = 99", "answered 99 for seat 0"),
        ("answer = -1", "answered -1"),
        ("answer = 257", "answered 257"),
        ("answer = 10**9999", HUGE),
        ("answer = None", "answered None"),
        ("answer = True", "answered True"),
        ("answer = 1.0", "answered 1.0"),
        ("answer = 'call' * 10**6", "answered 'callcall"),
        ("answer = np.ones(3)", "answered array"),
    ],
)
def test_one_misdeed_costs_one_move(bot, misdeed, message):
    faults, answers, masks = bot.play(f"if turn == 4 and once(): {misdeed}")
    assert (faults.count, faults.forfeits, faults.retired) == (1, 0, False)
    assert np.flatnonzero(lowest(answers, masks)).tolist() == [3]
    assert message in faults.first
    assert len(faults.first.splitlines()) == 1
    assert len(faults.first) < 2000
    if "raised" in message:
        assert 'bot.py", line' in faults.traceback


@pytest.mark.parametrize("misdeed", ["1 / 0", "os._exit(0)"])
def test_at_the_fault_limit_no_seat_asks_the_bot_again(bot, misdeed):
    orders = f"print('asked'); {misdeed}"
    faults, answers, masks = bot.play(orders, tables=1500, seats=(0, 1))
    assert (faults.count, faults.forfeits, faults.retired) == (5, len(answers) - 5, True)
    assert lowest(answers, masks).all()
    assert bot.printed == "asked\n" * 5
    assert bot.play("")[0] == Faults()


@pytest.mark.parametrize(
    ("hang", "tells_where"),
    [("time.sleep(99)", True), ("os.kill(os.getpid(), signal.SIGSTOP)", False)],
)
def test_one_hang_retires_a_bot_and_its_answers_are_kept(bot, hang, tells_where):
    faults, answers, masks = bot.play(f"if turn == 4: print(os.getpid()); {hang}", seats=(0, 1))
    assert (faults.count, faults.forfeits, faults.retired) == (1, len(answers) - 4, True)
    assert np.flatnonzero(~lowest(answers, masks)).tolist() == [0, 1, 2]
    assert "took more than 1 s for seat 0" in faults.first
    assert ("in obey" in (faults.traceback or "")) == tells_where
    assert is_gone(int(bot.printed))


def test_the_time_limit_is_for_each_call(bot):
    assert bot.play("if turn < 9: time.sleep(0.2)")[0] == Faults()


def test_memory_that_the_system_does_not_limit_is_watched(bot, monkeypatch):
    monkeypatch.setattr(bot.entrant.player, "most_memory", 10**6)
    faults, _, _ = bot.play("if once(): time.sleep(99)", tables=1)
    assert "used more than 0.3 GB" in faults.first


def test_a_constructor_that_fails_in_play(bot):
    faults, answers, masks = bot.play("", building="if once(): raise OSError('busy')")
    assert np.flatnonzero(lowest(answers, masks)).tolist() == [0]
    assert (faults.count, "raised OSError: busy" in faults.first) == (1, True)


def test_prints_go_to_the_log_and_are_no_fault(bot, capfd):
    orders = """
        if turn == 1:
            print("one ♥"); print("two", file=sys.stderr); ctypes.CDLL(None).puts(b"three")
            os.system("echo four"); print("five", end="")
    """
    assert bot.play(orders)[0] == Faults()
    assert bot.printed == "one ♥\ntwo\nthree\nfour\nfive"
    assert capfd.readouterr() == ("", "")


def test_a_line_reaches_the_log_in_one_piece(bot):
    orders = """
        if turn == 1:
            print("one", end=" "); os.write(1, b"between\\n"); print("line")
    """
    assert bot.play(orders)[0] == Faults()
    assert bot.printed == "between\none line\n"


def test_a_flood_of_output_is_cut_off(bot):
    assert bot.play("print('x' * 10**6)")[0] == Faults()
    assert bot.printed[LOG_BYTES - 1 :] == "x\n[The log is full. Further output is dropped.]\n"


def test_a_seat_takes_its_children_along(bot):
    bot.play("if turn == 1: print(os.getpid(), subprocess.Popen(['sleep', '99']).pid)")
    pids = list(map(int, bot.printed.split()))
    wait_until(lambda: all(map(is_gone, pids)))
    assert len(pids) == 2


def test_seats_and_groups_of_tables_share_no_state(bot):
    orders = """
        self.turns = getattr(self, "turns", 0) + 1
        os.environ["TURNS"] = str(int(os.environ.get("TURNS", 0)) + 1)
        assert self.turns == turn == int(os.environ["TURNS"])
        if turn == 1: print(view.seat, os.getpid())
    """
    pids = set()
    for _ in range(2):
        assert bot.play(orders, seats=(0, 1))[0] == Faults()
        seat, pid, other_seat, other_pid = bot.printed.split()
        assert (seat, other_seat) == ("0", "1")
        pids |= {pid, other_pid}
    assert len(pids) == 4


def test_the_seed_fixes_a_bots_draws(bot):
    orders = """
        draw = random.randrange(9) + np.random.randint(9) + hash(view.cards)
        answer = view.legal_actions[draw % len(view.legal_actions)]
        assert sys.flags.hash_randomization == 0
    """
    runs = [bot.play(orders, seed=seed) for seed in (2**100, 2**100, 5)]
    assert runs[0][0] == Faults()
    assert np.array_equal(runs[0][1], runs[1][1])
    assert not np.array_equal(runs[0][1], runs[2][1])


def test_a_bots_process_holds_neither_the_seed_nor_the_tables(bot):
    orders = """
        import gc
        if turn == 1:
            held = [type(item).__name__ for item in gc.unfreeze() or gc.get_objects()]
            assert not {"Batch", "Game", "Tables"} & set(held)
            started = [Path(f"/proc/self/{name}").read_text() for name in ("environ", "cmdline")]
            assert "918273645" not in str(started)
            assert (sys.argv[1:], os.environ["BOT_SETTING"]) == ([], "kept")
    """
    assert bot.play(orders)[0] == Faults()


def test_an_agent_in_a_file_is_asked_in_batches(agent):
    faults, answers, masks = agent.play("print(len(masks))", tables=1500)
    assert faults == Faults()
    np.testing.assert_allclose(answers, masks / masks.sum(axis=1, keepdims=True))
    assert agent.printed.startswith("1024\n476\n")


@pytest.mark.parametrize(
    ("misdeed", "row", "message"),
    [
        ("answer[3] = np.nan", 3, "unsound probabilities [nan, nan"),
        ("answer[3] = [1, 0, 0, 0]; masks[:] = True", 3, "legal actions [1, 2, 3] for seat 0"),
        ("answer[3] = [0, 2, -1, 0]", 3, "unsound"),
        ("answer[3] *= 2", 3, "unsound"),
        ("answer = answer[1:]", 0, "not probabilities of the shape (20, 4)"),
        ("answer = 'x'", 0, "answered 'x'"),
        ("1 / 0", 0, "raised ZeroDivisionError: division by zero in probabilities"),
        ("os._exit(1)", 0, "exited with status 1"),
    ],
)
def test_an_agents_misdeed_costs_one_move(agent, misdeed, row, message):
    faults, answers, masks = agent.play(f"if once(): {misdeed}")
    assert (faults.count, faults.forfeits, message in faults.first) == (1, 0, True)
    assert np.flatnonzero(lowest(answers, masks)).tolist() == [row]


@pytest.mark.parametrize("misdeed", ["answer *= 0", "1 / 0"])
def test_every_move_of_a_broken_agent_is_a_fault_or_a_forfeit(agent, misdeed):
    faults, answers, masks = agent.play(misdeed)
    assert (faults.count, faults.forfeits, faults.retired) == (5, len(answers) - 5, True)
    assert lowest(answers, masks).all()
