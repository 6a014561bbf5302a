"""How `exploit` picks a method, stays within its limits, and stops."""

import contextlib

import pytest

from ferbl_agents import exploit
from ferbl_agents.evaluation import exploitability, narrowing
from ferbl_env import InputError, Rules

SMALL = {"max_raise": 1, "max_raises": 1, "ranks": 4}
FOUR_SEATS = Rules(players=4, **SMALL)
FACE_UP = Rules.preset("austrian", players=2, **SMALL)


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(narrowing, "DEFAULT_SECONDS", 0.5)


def interrupt_when(monkeypatch, is_time):
    """Press Ctrl-C at the first report of progress whose status `is_time` accepts."""

    def report(fraction, status):
        if is_time(status):
            raise KeyboardInterrupt

    monkeypatch.setattr(exploitability, "progress_bar", lambda *_: contextlib.nullcontext(report))


@pytest.mark.parametrize("method", ["bounds", "search"])
def test_ctrl_c_gives_the_bounds_so_far(method, monkeypatch):
    rules = Rules.preset("heads-up", **SMALL)
    exact = exploit("tight", rules).nash_conv
    interrupt_when(monkeypatch, lambda status: status.startswith("NashConv"))
    with pytest.raises(KeyboardInterrupt) as caught:
        exploit("tight", rules, method=method, minutes=0.05)
    low, high = caught.value.result.nash_conv_bounds
    assert caught.value.result.method == method
    assert 0 < low <= exact
    assert high is None if method == "search" else exact <= high


def test_ctrl_c_before_any_bounds_is_plain_and_spoils_no_later_result(monkeypatch):
    before = exploit("tight", FOUR_SEATS)
    with monkeypatch.context() as patch:
        interrupt_when(patch, lambda status: True)
        with pytest.raises(KeyboardInterrupt) as caught:
            exploit("tight", FOUR_SEATS)
    assert not hasattr(caught.value, "result")
    assert exploit("tight", FOUR_SEATS) == before


@pytest.mark.parametrize(("rules", "method"), [(FOUR_SEATS, "bounds"), (FACE_UP, "search")])
def test_the_method_is_announced_and_one_seed_gives_one_result(rules, method, capsys):
    first, again, other = (exploit("bluffer", rules, seed=s, progress=True) for s in (1, 1, 2))
    assert first.method == method
    assert first == again
    assert first.nash_conv_ci95 != other.nash_conv_ci95
    announcement = capsys.readouterr().err.splitlines()[0]
    assert ("not 4" if method == "bounds" else "face-up cards") in announcement
    assert ("upper bound" in announcement) == (method == "bounds")


def test_an_exact_method_that_cannot_fit_falls_back_to_bounds(capsys):
    rules = Rules(players=3, **SMALL)
    result = exploit("tight", rules, memory=0.5, progress=True)
    low, high = result.nash_conv_bounds
    assert result.method == "bounds"
    assert low <= exploit("tight", rules).nash_conv <= high
    assert "above the limit of 0.5 GB" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"lower max_raise.* --memory"):
        exploit("tight", rules, memory=0.5, method="exact")


def test_bounds_that_cannot_fit_are_refused_with_the_option_to_lower():
    with pytest.raises(InputError, match=r"an upper bound would need .* lower deals.* --memory"):
        exploit("tight", Rules.preset("hungarian", players=3), method="bounds", memory=0.31)
    with pytest.raises(InputError, match="--memory"):
        exploit("tight", FOUR_SEATS, memory=0.01)
