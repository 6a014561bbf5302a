import collections
import pickle
import random
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.algorithms.generate_playthrough import playthrough
from open_spiel.python.observation import make_observation

from commands import ferbl
from ferbl_agents import exploit, load, solve
from ferbl_env import Game, InputError, Rules, Tables, random_actions
from ferbl_env.adapters.openspiel import AgentPolicy, PolicyAgent, load_game
from ferbl_env.cards import pair_number, parse_cards
from ferbl_experiments import tournament
from players import CallingBot, Quirky
from sampling import PRESET_NAMES, SEAT_COUNTS, lively_action, random_cards, random_rules

# Eight cards, with a bet on two cards and on four. OpenSpiel walks all 2,520 deals.
OPTIONS = {"ranks": 4, "suits": 2, "max_raise": 1, "max_raises": 1}
TINY = Rules.preset("heads-up", **OPTIONS, early_betting="first", opening="last")
EXAMPLE = Path(__file__).parents[2] / "agents" / "examples" / "openspiel_mccfr.py"


def deal(state, hands):
    """Let chance deal from `hands`, given by seat, until a seat is to act."""
    while state.is_chance_node():
        position, half = state.node.waiting[0]
        number = len(state.node.ended)
        hand = parse_cards(hands[number][(position + number) % len(hands[number])])
        state.apply_action_with_legality_check(pair_number(*hand[2 * half : 2 * half + 2]))


def known_to(state, seat):
    return (
        state.information_state_string(seat),
        state.observation_string(seat),
        state.information_state_tensor(seat),
    )


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_openspiels_own_checks(preset):
    pyspiel.random_sim_test(load_game(preset), num_sims=10, serialize=True, verbose=False)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_it_is_the_same_game(players):
    rng = random.Random(players)
    for _ in range(6):
        rules = random_rules(rng, players=players)
        pyspiel.random_sim_test(load_game(rules), num_sims=1, serialize=False, verbose=False)
        cards = random_cards(rng, rules)
        game, state = Game(rules, cards=cards), load_game(rules).new_initial_state()
        while not game.done:
            deal(state, cards)
            assert state.current_player() == game.seat
            assert state.legal_actions() == game.legal_actions()
            for seat in range(players):
                np.testing.assert_array_equal(state.observation_tensor(seat), game.observe(seat))
            action = lively_action(rng, game.legal_actions())
            game.apply(action)
            state.apply_action(action)
        assert state.is_terminal()
        assert state.returns() == list(game.returns)


def test_a_seat_knows_nothing_of_hidden_cards_even_while_they_are_dealt():
    stories = []
    for rival in ("Ab Al Kb Kl", "7b 8l 9a Ta"):
        hands = [parse_cards(hand) for hand in ("Oh Uh 9h 7l", rival)]
        pairs = [pair_number(*hand[at : at + 2]) for at in (0, 2) for hand in hands]
        state, story = load_game("heads-up").new_initial_state(), []
        for move in [*pairs[:2], 1, 1, *pairs[2:], 2, 0]:
            state.apply_action(move)
            story.append(known_to(state, 0))
        assert state.is_terminal()
        stories.append(story)
    assert stories[0] == stories[1]
    assert stories[0][-1][0] == "seat 0 | Oh Uh, 9h 7b | call, call, raise 1, pass"


@pytest.mark.parametrize(
    "rules",
    [
        Rules.preset("austrian", players=2, ranks=2, max_raise=1, max_raises=1),
        Rules.preset("hungarian", players=2, ranks=2, max_raise=1, max_raises=1),
        Rules(players=3, ranks=3, max_raise=1),
    ],
    ids=str,
)
def test_information_states_have_perfect_recall(rules):
    game, rng = load_game(rules), random.Random(0)
    pasts, strings, tensors, visits = {}, {}, {}, 0
    for _ in range(1000):
        state, past = game.new_initial_state(), collections.defaultdict(tuple)
        while not state.is_terminal():
            seat, action = state.current_player(), rng.choice(state.legal_actions())
            if seat >= 0:
                text = state.information_state_string()
                tensor = np.array(state.information_state_tensor()).tobytes()
                assert pasts.setdefault(text, past[seat]) == past[seat]
                assert strings.setdefault(tensor, text) == text
                assert tensors.setdefault(text, tensor) == tensor
                past[seat] += (text, action)
                visits += 1
            state.apply_action(action)
    assert visits > 2 * len(pasts) > 200


@pytest.mark.parametrize("strategy", ["random", "solved"])
def test_openspiels_nash_conv_agrees_with_ours(strategy):
    agent = load("random") if strategy == "random" else solve(TINY, target=0.001).agent
    game, ours = load_game(TINY), exploit(agent, TINY)
    theirs = nash_conv(game, AgentPolicy(game, agent), return_only_nash_conv=False)
    assert theirs.nash_conv == pytest.approx(ours.nash_conv, abs=1e-9)
    assert theirs.player_improvements == pytest.approx(ours.gains, abs=1e-9)
    assert ours.nash_conv > 1 if strategy == "random" else 0 < ours.nash_conv <= 0.001


def test_our_nash_conv_of_openspiels_policy_agrees_with_its_own():
    game = load_game(TINY.replace(early_betting="none"))
    solver = pyspiel.ExternalSamplingMCCFRSolver(game, seed=0)
    for _ in range(500):
        solver.run_iteration()
    ours = exploit(PolicyAgent(game, solver.average_policy()))
    assert ours.exact
    theirs = pyspiel.nash_conv(game, solver.average_policy(), use_state_get_policy=True)
    assert ours.nash_conv == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_an_agent_survives_the_round_trip(players):
    rng, draws = random.Random(players), np.random.default_rng(players)
    for _ in range(8):
        rules = random_rules(rng, players=players, deals=1)
        game, agent, tables = load_game(rules), Quirky(0), Tables(rules, 3, seed=0)
        twin, step = PolicyAgent(game, AgentPolicy(game, agent)), tables.reset()
        for _ in range(4 * players):
            np.testing.assert_allclose(
                twin.probabilities(*step[:2]), agent.probabilities(*step[:2]), atol=1e-9
            )
            calls = step.mask[:, 1] & (draws.random(3) < 0.5)
            step = tables.step(np.where(calls, 1, random_actions(step.mask, draws)))


def test_a_policy_enters_the_commands():
    rules = "--rules heads-up " + " ".join(f"--set {k}={v}" for k, v in OPTIONS.items())
    ranked = ferbl(f"tournament {EXAMPLE}:MCCFR random {rules} --episodes 4000 --json").json
    assert (ranked["agents"][0]["name"], ranked["agents"][0]["faults"]) == ("MCCFR", 0)
    assert ranked["agents"][0]["ci95"][0] > 0.1
    measured = ferbl(f"exploit {EXAMPLE}:MCCFR {rules} --json").json
    assert measured["exact"]
    assert measured["nash_conv"] < ferbl(f"exploit random {rules} --json").json["nash_conv"] / 2


def test_a_policy_of_one_deal_plays_longer_episodes_where_no_pot_carries():
    game, longer, tight = load_game(TINY), TINY.replace(deals=3), load("tight", TINY)
    twin = pickle.loads(pickle.dumps(PolicyAgent(game, AgentPolicy(game, tight))))
    tables, rng = Tables(longer, 20, seed=0), np.random.default_rng(0)
    step = tables.reset()
    for _ in range(12):
        np.testing.assert_allclose(twin.probabilities(*step[:2]), tight.probabilities(*step[:2]))
        step = tables.step(random_actions(step.mask, rng))
    ranked = tournament({"twin": twin, "pass": "pass"}, longer, episodes=400).agents
    assert (ranked[0].name, ranked[0].faults) == ("twin", 0)


def test_game_strings_and_the_learning_environment():
    game = pyspiel.load_game("python_ferbl(players=3,face_up=true,raising=anyone)")
    assert game.rules == Rules(players=3, face_up=True, raising="anyone")
    assert pyspiel.load_game(str(game)).rules == game.rules
    table = rl_environment.Environment(game, seed=0)
    step = table.reset()
    while not step.last():
        step = table.step([step.observations["legal_actions"][step.current_player()][-1]])
    assert sum(step.rewards) == 0 < max(step.rewards)


def test_an_observer_that_the_game_lacks_is_none_so_a_playthrough_can_be_made():
    public = pyspiel.IIGObservationType(
        perfect_recall=False, private_info=pyspiel.PrivateInfoType.NONE
    )
    assert make_observation(load_game(TINY), public) is None
    assert "IsTerminal() = True" in playthrough("python_ferbl(players=2)", None, seed=0)


def test_bad_input_is_refused():
    game, czech = load_game(TINY), load_game()
    uniform, state = policy.UniformRandomPolicy(game), game.new_initial_state()
    state.apply_action(state.legal_actions()[0])
    deciding = state.child(state.legal_actions()[0])
    nonsense = np.zeros((1, game.observation_tensor_size()))
    for attempt, message in [
        (lambda: pyspiel.load_game("python_ferbl(players=9)"), "players must be"),
        (lambda: state.apply_action(state.history()[0]), "not among the cards left"),
        (lambda: deciding.apply_action(0), "is not legal"),
        (lambda: deciding.apply_action(99), "outside 0 to 2"),
        (lambda: make_observation(game, params={"x": 1}), "no parameters"),
        (lambda: AgentPolicy(game, CallingBot()), "probabilities method"),
        (lambda: AgentPolicy(game, load("tight", "czech")), "made for"),
        (lambda: AgentPolicy(pyspiel.load_game("kuhn_poker"), load("random")), "python_ferbl"),
        (lambda: PolicyAgent(game, "random"), "action_probabilities method"),
        (lambda: PolicyAgent(czech, uniform), "made for"),
        (lambda: PolicyAgent(load_game("hungarian"), uniform), "only with deals=1"),
        (lambda: PolicyAgent(game, uniform).probabilities(nonsense, None), "no decision"),
        (lambda: PolicyAgent(game, uniform).probabilities(nonsense[:, 1:], None), "of shape"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert len(state.history()) == 1
