"""The supervisor, which keeps a bot's log and kills all its processes when the caller ends.

It runs as a script, in a session of its own, and never runs a bot's code. It imports nothing of
Ferbl's, to stay small and to start at once.
"""

import contextlib
import ctypes
import os
import selectors
import signal
import subprocess
import sys
import time

import psutil

_SET_DEATH_SIGNAL, _SET_SUBREAPER = 1, 36  # from linux/prctl.h
_POLL_SECONDS = 0.1
_CHUNK = 2**16
_FULL = b"\n[The log is full. Further output is dropped.]\n"
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None


def die_with_parent() -> None:
    """Have this process killed when its parent dies, even by SIGKILL. It works on Linux only."""
    _prctl(_SET_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL))


def main(caller: int, control: int, log_bytes: int, command: list[str]) -> None:
    """Run `command` with the socket `control`, until it ends or standard input closes.

    Standard output is the log. With `log_bytes` at 0, the command's output is dropped. Standard
    input is a socket: a byte on it comes back once all that was printed before is in the log.
    """
    _prctl(_SET_SUBREAPER, ctypes.c_ulong(1))  # orphans stay among this process's descendants
    stopped: list[int] = []
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, _: stopped.append(number))
    output, writing_end = os.pipe()  # kept open, so that the pipe never reads as ended
    os.set_blocking(output, False)
    try:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=writing_end if log_bytes else subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            pass_fds=[control],
            process_group=0,
            preexec_fn=die_with_parent,
        )
        os.close(control)
        selector = selectors.DefaultSelector()
        selector.register(sys.stdin, selectors.EVENT_READ)
        selector.register(output, selectors.EVENT_READ)
        # A fork of the caller could hold the other end of standard input open.
        while not stopped and os.getppid() == caller and child.pid not in _reap():
            called = any(key.fileobj is sys.stdin for key, _ in selector.select(_POLL_SECONDS))
            copied = _copy_to_log(output, log_bytes)
            if called and not _echo():
                break
            if 0 < copied < _CHUNK // 16:
                time.sleep(0.002)  # to wake once for many prints
    finally:
        _kill_descendants()
        while _copy_to_log(output, log_bytes) == _CHUNK:
            pass


def _echo() -> bool:
    """Send the caller's byte back, and return False if the caller has gone."""
    try:
        return bool(os.write(sys.stdin.fileno(), os.read(sys.stdin.fileno(), 1)))
    except OSError:
        return False


def _copy_to_log(output: int, log_bytes: int) -> int:
    try:
        text = os.read(output, _CHUNK)
    except BlockingIOError:
        return 0
    log = sys.stdout.fileno()
    with contextlib.suppress(OSError):  # a full disk is no fault of the bot's
        # The file's size counts what other workers have appended.
        if (room := log_bytes - os.fstat(log).st_size) > 0:
            os.write(log, text if len(text) < room else text[:room] + _FULL)
    return len(text)


def _reap() -> list[int]:
    ended = []
    with contextlib.suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            ended.append(pid)
    return ended


def _kill_descendants() -> None:
    """Kill every descendant, in rounds, since one may start another meanwhile."""
    spared: set[int] = set()
    while left := [process for process in _descendants() if process.pid not in spared]:
        for process in left:
            try:
                process.kill()
            except psutil.AccessDenied:
                spared.add(process.pid)
            except psutil.NoSuchProcess:
                pass
        time.sleep(0.005)
        _reap()


def _descendants() -> set[psutil.Process]:
    found = set(psutil.Process().children(recursive=True))
    if sys.platform != "linux":  # there an orphan is known only by its session
        for process in psutil.process_iter():
            with contextlib.suppress(OSError):
                if process.pid not in (0, os.getpid()) and os.getsid(process.pid) == os.getpid():
                    found.add(process)
    return found


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
