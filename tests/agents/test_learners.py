import copy
from collections import Counter, OrderedDict, defaultdict
from http import HTTPMethod, HTTPStatus

import numpy as np
import pytest
import torch
from scipy.stats import chisquare

from ferbl_agents import exploit, load
from ferbl_agents.learners import LEARNERS, critics, deep_cfr
from ferbl_agents.learners.buffers import ReplayBuffer, Reservoir
from ferbl_agents.learners.choosing import learner_class
from ferbl_agents.learners.experience import (
    LAST,
    LEARNER,
    Experience,
    Inputs,
    draw_lineup,
    play_deals,
)
from ferbl_agents.learners.networks import Network, masked_log_softmax, mean_entropy
from ferbl_agents.policies.features import REST, features
from ferbl_agents.policies.networks import NetworkAgent, masked_softmax
from ferbl_env import InputError, Rules, Tables, observation_layout, random_actions
from ferbl_env.batch import Batch
from ferbl_env.engine.streams import make_streams
from ferbl_env.policy import ask
from players import Opaque
from sampling import PRESET_NAMES, SEAT_COUNTS

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=2)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def make(name, rules, opponents=(), **settings):
    kind = learner_class(name)
    return kind(rules, kind.SETTINGS(**settings), 0, [load(spec, rules) for spec in opponents])


def trained(learner, steps):
    while learner.steps < steps:
        learner.update()
    return learner.agent()


def uniform(turns):
    return turns.masks / turns.masks.sum(axis=1, keepdims=True)


def feature(rules, field):
    """Where one of the observation's later fields lies among the features."""
    layout = observation_layout(rules)
    at, shift = getattr(layout, field), REST - layout.live.start
    return slice(at.start + shift, at.stop + shift)


def lively_network(rules):
    network = Network([Inputs().size(rules), 16], rules.num_actions, 1, np.random.default_rng(0))
    network.weights[-1].data *= 100
    return network


@pytest.mark.parametrize("players", SEAT_COUNTS)
@pytest.mark.parametrize("opponents", [0, 1])
def test_transitions_never_cross_seats_or_deals(players, opponents):
    rules, rng = Rules.preset("hungarian", players=players), np.random.default_rng(0)
    batch = Batch.start(rules, make_streams(0, 200))
    for deal in range(3):
        lineup = draw_lineup(batch, opponents, rng)
        played = play_deals(batch, uniform, [load("call")] * opponents, lineup, rng, Inputs())
        assert (lineup[played.deals, played.seats] == LEARNER).all()
        positions = played.features[:, feature(rules, "position")].argmax(axis=1)
        np.testing.assert_array_equal((positions + deal) % players, played.seats)
        values = rng.normal(size=len(played.actions))
        estimates = critics.from_state_values(played, values, 0.7).advantages.sum(axis=1)
        for table, seat in set(zip(played.deals, played.seats, strict=True)):
            chain = np.flatnonzero((played.deals == table) & (played.seats == seat))
            assert played.following[chain].tolist() == [*chain[1:], LAST]
            assert not played.rewards[chain[:-1]].any()
            ahead = next_value = 0
            for index in chain[::-1]:
                ahead = played.rewards[index] + next_value - values[index] + 0.7 * ahead
                next_value = values[index]
                assert estimates[index] == pytest.approx(ahead)


@pytest.mark.parametrize("players", [2, 3])
def test_wrong_action_values_bias_no_advantage(players):
    rules = Rules.preset("heads-up", players=players, max_raise=1, max_raises=2)
    rng, batch = np.random.default_rng(0), Batch.start(rules, make_streams(0, 100_000))
    played = play_deals(batch, uniform, [], draw_lineup(batch, 0, rng), rng, Inputs())
    size = len(played.actions)
    wrong = 0.3 * np.sin(played.features @ rng.normal(size=(played.features.shape[1], 3)))
    wrong[:, 2] += 0.5
    found = critics.from_action_values(played, wrong, np.full(size, players - 1), 1.0).advantages
    plain = critics.from_state_values(played, np.zeros(size), 1.0).advantages
    for part in (played.seats == 0, played.seats == 1, played.masks[:, 0]):
        # The gradient of the surrogate with respect to the logits.
        ours, theirs = (
            (a - played.probabilities * a.sum(axis=1, keepdims=True))[part].mean(axis=0)
            for a in (found, plain)
        )
        assert np.abs(theirs).max() > 0.02
        assert ours == pytest.approx(theirs, abs=0.006)


def test_true_action_values_leave_no_luck_of_either_seat():
    # A seat bets, and its rival calls and loses 2, or passes and loses 1, at equal chances.
    played = Experience(
        features=None,
        masks=np.ones((4, 3), bool),
        deals=np.array([0, 1, 0, 1]),
        seats=np.array([0, 0, 1, 1]),
        probabilities=np.array([[0, 0.5, 0.5]] * 2 + [[0.5, 0.5, 0]] * 2),
        actions=np.array([2, 2, 0, 1]),
        following=np.full(4, LAST),
        rewards=np.array([1.0, 2, -1, -2]),
    )
    values = np.array([[0, 1, 1.5]] * 2 + [[-1, -2, 0]] * 2)
    found = critics.from_action_values(played, values, np.ones(4), 0.9)
    assert found.returns.tolist() == [1.5, 1.5, -1, -2]
    assert found.advantages.tolist() == [[0, -0.125, 0.125]] * 2 + [[0.25, -0.25, 0]] * 2


def test_each_seat_is_paid_its_own_result():
    rules, rng = Rules.preset("heads-up"), np.random.default_rng(0)
    batch = Batch.start(rules, make_streams(0, 100_000))
    played = play_deals(batch, uniform, [], draw_lineup(batch, 0, rng), rng, Inputs())
    visos = np.bincount(played.seats, played.rewards) / 100_000 * 3
    assert visos == pytest.approx([0.585778542, -0.585778542], abs=0.05)


def test_masking_stays_finite():
    logits = torch.tensor(
        [[1e30, -5.0, 3e38], [0.0, 1e4, -1e4], [-1e9, 7.0, 7.0]], requires_grad=True
    )
    masks = torch.tensor([[False, True, False], [True, True, True], [True, False, False]])
    log_policy = masked_log_softmax(logits, masks)
    mean_entropy(log_policy).backward()
    assert logits.grad.isfinite().all()
    expected = [[0, 1, 0], [0, 1, 0], [1, 0, 0]]
    assert log_policy.exp().tolist() == expected
    assert masked_softmax(logits.detach().numpy(), masks.numpy()).tolist() == expected


def test_the_agent_plays_what_the_network_computes():
    rules = Rules.preset("austrian")
    network, step = lively_network(rules), Tables(rules, 2500, seed=0).reset()
    logits, _ = network.predict(features(rules, step.observation))
    played = NetworkAgent(rules, network.layers()).probabilities(*step[:2])
    np.testing.assert_allclose(played, masked_softmax(logits, step.mask), atol=1e-5)


@pytest.mark.parametrize(
    "rules", [SMALL, SMALL.replace(face_up=True, ranks=3, suits=3, max_raises=1)]
)
def test_a_network_truly_ignores_which_cards_came_first(rules):
    agent = make("ppo", rules, [], tables=1, hidden=[16]).agent()
    agent.layers[-1][0][:] *= 100
    own, opaque = (exploit(each, rules, method="exact") for each in (agent, Opaque(agent)))
    assert own.gains == pytest.approx(opaque.gains, abs=1e-6)


@pytest.mark.parametrize("name", [name for name in LEARNERS if name not in ("psro", "range")])
@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_every_learner_runs_at_every_table_size(name, preset):
    rng = np.random.default_rng(0)
    for players in SEAT_COUNTS:
        rules = Rules.preset(preset, players=players)
        learner = make(
            name, rules, ["equity"] * (name == "dqn"), tables=8, minibatch=16, hidden=[8]
        )
        for _ in range(2):
            assert np.isfinite(list(learner.update().values())).all()
        tables = Tables(rules, 8, seed=0)
        step = tables.reset()
        for _ in range(3 * players):
            assert ask(learner.agent(), *step[:2], str).shape == step.mask.shape
            step = tables.step(random_actions(step.mask, rng))


@pytest.mark.parametrize(
    ("name", "steps"), [("ppo", 600_000), ("nfsp", 600_000), ("deep-cfr", 600_000)]
)
def test_self_play_cuts_nash_conv_to_a_third(name, steps):
    learner = make(name, SMALL)
    before = exploit(learner.agent()).nash_conv
    assert exploit(trained(learner, steps)).nash_conv < before / 3


def test_dqn_finds_most_of_the_exact_gain():
    agent, exact = trained(make("dqn", SMALL, ["call"]), 100_000), exploit("call", SMALL)
    missed = exploit([agent, "call"], SMALL).gains[0] + exploit(["call", agent], SMALL).gains[1]
    assert missed < 0.1 * exact.nash_conv


def test_ppo_meets_its_past_selves():
    learner = make("ppo", SMALL, tables=400, pool=2, pool_interval=2, pool_share=0.5)
    tables = Batch.start(SMALL, make_streams(0, 400))
    assert learner._seat_opponents(tables)[0] == []
    snapshots = []
    for _ in range(6):
        learner.update()
        snapshots.append(learner.network.layers())
    np.testing.assert_equal([past.layers() for past in learner.pool], [snapshots[5], snapshots[3]])
    opponents, lineup = learner._seat_opponents(tables)
    assert len(opponents) == 1
    assert (lineup == 0).any(axis=1).mean() == pytest.approx(0.5, abs=0.1)


def test_the_magnet_holds_ppo_near_its_reference():
    def drift(magnet):
        learner = make("ppo", SMALL, tables=256, magnet=magnet, magnet_rate=0)
        step = Tables(SMALL, 256, seed=0).reset()
        return np.abs(trained(learner, 40_000).probabilities(*step[:2])[:, 1] - 0.5).mean()

    assert drift(20) < drift(0) / 3


def test_nfsp_plays_its_average_policy():
    learner = make("nfsp", SMALL)
    learner.q_network.biases[-1].data[2] = 50
    learner.average.biases[-1].data[1] = 50
    tables = learner.new_tables(4)
    seen, _ = learner.inputs().read(tables, tables.rows)
    assert (learner.q_network.predict(seen)[0].argmax(axis=1) == 2).all()
    assert learner.agent().probabilities(*tables.observe(tables.rows))[:, 1] == pytest.approx(1)


class Entering:
    """An agent, but with a fixed action at entry."""

    def __init__(self, agent, action):
        self.agent, self.action = agent, action

    def probabilities(self, observations, masks):
        chances = self.agent.probabilities(observations, masks)
        entry = observations[:, observation_layout(self.agent.rules).phase.start] > 0
        chances[entry] = np.eye(masks.shape[1])[self.action]
        return chances


@pytest.mark.parametrize("seat", range(3))
def test_deep_cfr_regrets_match_exact_ones_at_three_seats(seat):
    rules, count, unit = Rules(players=3, ante=1, max_raise=1, max_raises=2, ranks=5), 40_000, 3
    network = lively_network(rules)
    agent = NetworkAgent(rules, network.layers())
    found, _ = deep_cfr.traverse(
        Batch.start(rules, make_streams(0, count)),
        np.full(count, seat),
        lambda seen, masks: masked_softmax(network.predict(seen)[0], masks),
        np.random.default_rng(0),
        Inputs(),
    )
    at_entry = found.regrets[found.features[:, feature(rules, "phase").start] > 0] * unit
    for action in (0, 1):
        table = [Entering(agent, action) if other == seat else agent for other in range(3)]
        exact = exploit(table, rules).values[seat] - exploit(agent).values[seat]
        assert abs(exact) > 0.03
        assert at_entry[:, action].sum() / count == pytest.approx(exact, abs=0.02)


def test_deep_cfr_adds_fresh_regrets_to_its_own_sums_floored_at_zero():
    learner = make("deep-cfr", SMALL, tables=64)
    learner.regret_network.weights[-1].data[:] = 0
    learner.regret_network.biases[-1].data[:3] = torch.tensor([-1.0, 0.0, 2.0])
    fresh = learner._traverse()
    targets = np.concatenate([part["regrets"] for part in learner._summed(fresh)])
    expected = [0, 0, 2] + deep_cfr._FRESH_SCALE * fresh["regrets"]
    np.testing.assert_allclose(np.sort(targets, axis=0), np.sort(expected, axis=0), atol=1e-6)


def test_deep_cfr_bounds_a_traversal_of_the_largest_game(monkeypatch):
    monkeypatch.setattr(deep_cfr, "MAX_LINES", 500)
    learner = make(
        "deep-cfr", Rules.preset("austrian", max_raise=16, max_raises=8), tables=16, hidden=[8]
    )
    learner.update()
    assert learner.steps < 500 * learner.rules.max_decisions


def test_a_reservoir_spreads_evenly_over_time_and_a_replay_buffer_keeps_the_latest():
    rng, reservoir, replay = np.random.default_rng(0), Reservoir(5000), ReplayBuffer(5000)
    for time in range(50):
        for buffer in (reservoir, replay):
            buffer.add(rng, time=np.full(1000, time))
    assert chisquare(np.bincount(reservoir.columns["time"], minlength=50)).pvalue > 0.001
    assert set(replay.sample(1000, rng)["time"]) == set(range(45, 50))


KEPT = {
    "rate": 0.25,
    "losses": [1, 2.5, float("inf"), [None, "x"]],
    "counts": {"a": 1},
    "done": True,
    "means": [0.5, {"last": np.float64(0.25)}],
    "huge": 2**80,
    "table": np.arange(3.0),
    "small": np.float32(0.1),
    "moment": torch.ones(2),
    "turned": np.arange(6.0).reshape(2, 3).T,
    **dict(zip(("left", "right"), np.eye(2).T, strict=True)),  # views that do not overlap
}


def test_plain_state_is_saved_with_its_types():
    learner, resumed = (make("dqn", SMALL, hidden=[8]) for _ in range(2))
    vars(learner).update(KEPT)
    resumed.rate, resumed.losses, resumed.table = 0, [], None  # the others are set later
    resumed.restore(learner.state())
    assert {name: repr(getattr(resumed, name)) for name in KEPT} == {
        name: repr(value) for name, value in KEPT.items()
    }
    assert resumed.turned.strides == learner.turned.strides


@pytest.mark.parametrize(
    "value",
    [
        *({1}, (1, 2), {1: 2}, [np.ones(2)], object(), np.array([None])),
        *(defaultdict(int), [Counter("aa")], {"a": OrderedDict()}, type("Row", (list,), {})()),
        *(np.ma.masked_array([1.0], [True]), HTTPStatus.OK, [HTTPStatus.OK], HTTPMethod.GET),
        torch.nn.Parameter(torch.ones(1), requires_grad=False),
        [[0]] * 2,
    ],
)
def test_state_that_cannot_be_saved_is_an_error(value):
    learner = make("dqn", SMALL, hidden=[8])
    learner.memory = value
    with pytest.raises(InputError, match=r"cannot hold DQN\.memory"):
        learner.state()


@pytest.mark.parametrize(
    ("shared", "other"),
    [
        (lambda learner: learner.table[0], "table"),
        (lambda learner: learner.table, "table"),
        (lambda learner: torch.from_numpy(learner.table)[:, 1], "table"),
        (lambda learner: learner.q_network.biases[0].detach(), "q_network"),
        (lambda learner: learner.q_network.biases[0].detach().numpy(), "q_network"),
        (lambda learner: learner.notes, "notes"),
        (lambda learner: [learner.notes["losses"]], "notes"),
    ],
)
def test_state_that_would_come_back_as_two_copies_is_an_error(shared, other):
    learner = make("dqn", SMALL, hidden=[8])
    learner.table, learner.notes = np.zeros((2, 3)), {"losses": []}
    learner.row = shared(learner)
    with pytest.raises(InputError, match="shares data with") as refusal:
        learner.state()
    assert {"row", other} <= set(str(refusal.value).replace(".", " ").replace(",", " ").split())


def test_modules_may_be_replaced_but_not_tied_anew():
    learner = make("dqn", SMALL, hidden=[8])
    learner.target = copy.deepcopy(learner.q_network)
    assert "target/biases.0" in learner.state()
    learner.target = learner.q_network
    with pytest.raises(InputError, match=r"DQN\.target only if set_up"):
        learner.state()
