"""Running `ferbl play --web`, and playing on its page."""

import contextlib
import http.client
import json
import re
import shlex
import signal
import subprocess
import sys
from urllib.parse import urlencode, urlsplit

import psutil
import pytest

from commands import COMMAND, ferbl, run_as_program
from ferbl_env import Rules
from measuring import use_rough_worths

SEED = 918273645546372819
JSON = {"Content-Type": "application/json"}
IN_VIEW = """() => [...document.querySelectorAll(".fv-seat, .fv-moves button, .fv-status")]
    .map(part => part.getBoundingClientRect())
    .every(box => Math.min(box.x, box.y, innerWidth - box.right, innerHeight - box.bottom) >= 0)"""


class Server:
    def __init__(self, url, folder, pid):
        self.url, self.folder, self.pid, self.out = url, folder, pid, ""

    def send(self, method, path, body=None, headers=JSON):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=200)
        with contextlib.closing(connection):
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            text, kind = response.read().decode(), response.headers["Content-Type"]
            return response.status, json.loads(text) if "json" in kind else text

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

    def workers(self):
        return psutil.Process(self.pid).children()

    def last_table(self):
        """The rules, seed and hands under the history's last header."""
        lines = [json.loads(x) for x in (self.folder / "hands.jsonl").read_text().splitlines()]
        start = max(at for at, line in enumerate(lines) if "format" in line)
        return Rules(**lines[start]["rules"]), lines[start]["seed"], lines[start + 1 :]


@contextlib.contextmanager
def serving(folder, flags, rough=False):
    """Run the server. A `rough` one samples the worths of moves on few deals."""
    line = f"play --web --port 0 --no-browse --fast --out hands.jsonl --seed {SEED} {flags}"
    with subprocess.Popen(
        [*([sys.executable, __file__] if rough else COMMAND), *shlex.split(line)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            url = command.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), command.stderr.read()
            yield (server := Server(url, folder, command.pid))
            children = psutil.Process(command.pid).children(recursive=True)
            command.send_signal(signal.SIGINT)
            server.out, err = command.communicate(timeout=60)
        finally:
            command.kill()
    assert (command.returncode, "Traceback" in err, "with seed" in server.out) == (
        0,
        False,
        True,
    ), err
    assert not any(child.is_running() for child in children)
    assert ferbl(f"replay {folder}/hands.jsonl").status == 0


def make_a_move(page, press=lambda part: part.click()):
    page.wait_for_selector(".fv-choice")
    assert page.evaluate(IN_VIEW)
    if page.locator(".fv-pick").count():
        press(page.locator(".fv-pick").nth(3))
        press(page.locator(".fv-seat.fv-acting .fv-card").nth(1))
    staying = page.locator('[data-action="1"]')
    with page.expect_response(re.compile("/api/(move|deal)")) as response:
        press(staying if staying.count() else page.locator(".fv-choice").last)
    page.wait_for_function("() => !document.querySelector('.fv-busy')")
    page.clock.run_for(2000)  # through the pauses between moves, and the one after a click
    return response.value.json()


def play_deals(page, count, press=lambda part: part.click()):
    page.clock.install()
    while not ((state := make_a_move(page, press))["over"] and state["story"]["number"] >= count):
        pass
    page.wait_for_selector(".fv-deal")


if __name__ == "__main__":
    from ferbl_experiments.app.web import lanes

    class RoughAnalyst(lanes.Analyst):
        def opened(self):
            use_rough_worths(patch := pytest.MonkeyPatch())
            patch.setattr("ferbl_agents.evaluation.costs.PLAYED_MOVES_A_GRID", 20_000)
            return super().opened()

    lanes.Analyst = RoughAnalyst
    run_as_program()
