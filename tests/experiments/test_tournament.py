import collections
import csv
import json

import numpy as np
import pytest
from scipy.stats import chisquare

from ferbl_agents import exploit, load
from ferbl_env import InputError, Rules
from ferbl_experiments import tournament
from ferbl_experiments.tournaments.seatings import draw_blocks
from players import CallingBot
from sampling import SEAT_COUNTS

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=2)


@pytest.mark.parametrize("seats", SEAT_COUNTS)
@pytest.mark.parametrize("agents", [*range(1, 13), 15, 22, 40])
def test_no_seat_and_no_neighbour_favours_anyone(agents, seats):
    (seatings,) = draw_blocks(agents, seats, 1, np.random.default_rng(0))
    for column in seatings.T:
        assert set(np.bincount(column, minlength=agents)) == {len(seatings) // agents}
    neighbours = np.zeros((agents, agents), int)
    np.add.at(neighbours, (seatings, np.roll(seatings, 1, axis=1)), 1)
    if agents >= seats or agents <= 2:  # otherwise only over blocks, as the next test shows
        assert len(set(neighbours[~np.eye(agents, dtype=bool)])) <= 1
    assert len(set(neighbours.diagonal())) == 1
    assert sorted(map(tuple, np.roll(seatings, 1, axis=1))) == sorted(map(tuple, seatings))
    for table in seatings:
        assert np.ptp(np.bincount(table, minlength=agents)) <= 1


@pytest.mark.parametrize(
    ("agents", "seats", "possible"), [(3, 7, 630), (4, 5, 240), (5, 6, 1800), (6, 4, 360)]
)
def test_every_possible_seating_is_equally_likely(agents, seats, possible):
    blocks = draw_blocks(agents, seats, 20_000, np.random.default_rng(0))
    for place in (0, -1):
        _, counts = np.unique(blocks[:, place], axis=0, return_counts=True)
        assert len(counts) == possible
        assert chisquare(counts).pvalue > 0.001


def test_duplicate_deals_cancel_all_luck_between_equal_agents():
    result = tournament(["call", "call", "call"], "hungarian", episodes=500)
    assert [agent.name for agent in result.agents].count("call") == 1
    assert [(agent.mean, *agent.ci95) for agent in result.agents] == [pytest.approx((0, 0, 0))] * 3
    assert (result.block_size, result.episodes) == (36, 504)


class Recorder(CallingBot):
    def __init__(self):
        self.seen = collections.Counter()

    def act(self, view):
        if view.phase == "entry":
            self.seen[view.seat, view.cards] += 1
        return super().act(view)


def test_every_agent_holds_every_hand_equally_often():
    bots = [Recorder() for _ in range(7)]
    tournament(bots, Rules(players=5), episodes=1)
    assert all(bot.seen == bots[0].seen for bot in bots)
    assert bots[0].seen.total() > 0


def test_intervals_cover_the_exact_value_about_95_times_in_100():
    one, other = (
        exploit(order, SMALL).values for order in (["tight", "random"], ["random", "tight"])
    )
    exact, covered = (one[0] + other[1]) / 2, 0
    for seed in range(300):
        result = tournament(["tight", "random"], SMALL, episodes=600, seed=seed)
        low, high = next(agent.ci95 for agent in result.agents if agent.name == "tight")
        covered += low <= exact <= high
    assert 274 <= covered <= 295


def test_means_are_visos_a_deal_for_each_seat_taken():
    rules = Rules.preset("heads-up", players=3, deals=4, max_raise=1)
    raiser, passer = tournament(["pass", "raise"], rules, episodes=6000).agents
    # A passer loses its ante in every deal, and both agents take equally many seats.
    assert (passer.name, passer.mean, raiser.mean) == ("pass", pytest.approx(-1), pytest.approx(1))
    assert passer.deals == 6000 * 4 * 3 // 2


def test_a_bot_plays_as_the_agent_that_it_imitates():
    results = [
        tournament({"x": x, "y": "equity"}, "hungarian", episodes=300)
        for x in (CallingBot(), load("call"))
    ]
    assert results[0] == results[1]


class Unreliable:
    def __init__(self):
        self.asked = 0

    def act(self, view):
        self.asked += 1
        return [99, None, 1.0][self.asked % 4]


def test_a_bots_faults_are_counted_and_played_as_passes():
    bot = Unreliable()
    faulty, passing = (
        tournament({"x": x, "y": "raise"}, SMALL, episodes=200).agents[1] for x in (bot, "pass")
    )
    assert (faulty.faults, faulty.mean) == (bot.asked, passing.mean)
    assert "answered None for seat" in faulty.first_fault


def test_files_hold_the_result_and_are_not_overwritten(tmp_path):
    agents = {"=cmd|calc": "tight", 'a,"b"': "call"}
    result = tournament(agents, SMALL, episodes=1000, seed=3, out=tmp_path)
    written = json.loads((tmp_path / "results.json").read_text())
    assert written == json.loads(json.dumps(result.as_dict()))
    assert (written["rules"], written["seed"], written["unit"]) == (
        SMALL.as_dict(),
        3,
        "visos a deal",
    )
    with (tmp_path / "results.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=cmd|calc", 'a,"b"']
    assert [float(row["mean"]) for row in rows] == [agent.mean for agent in result.agents]
    with pytest.raises(InputError, match="holds results already"):
        tournament(agents, SMALL, out=tmp_path)
    assert tournament(agents, SMALL, episodes=1000, seed=3, out=tmp_path, overwrite=True) == result
    assert tournament(agents, SMALL, episodes=1000, seed=4).agents != result.agents
