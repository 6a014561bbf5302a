import itertools

import numpy as np
import pytest

from ferbl_agents import load, solve
from ferbl_agents.expert import GAMES
from ferbl_agents.policies.sure_winners import keep_in_answers
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_env import PASS, Rules, strength
from ferbl_env.cards import NAMES, deck, parse_cards
from ferbl_env.core import BETTING, Batch
from ferbl_env.policy import draw_actions
from players import table_strategies

ACES = parse_cards("Ah Ab Al Aa")


def spots_to_pass_in(rules, tables, rng):
    """Yield copies of the tables where random play, which seldom passes, may pass on four cards."""
    for deal in range(rules.deals):
        if deal:
            tables.deal(tables.rows)
        while len(rows := np.flatnonzero(tables.legal)):
            masks = tables.observe(rows)[1]
            yield tables.take(rows[(tables.phases[rows] == BETTING) & masks[:, PASS]])
            weights = masks * rng.dirichlet(np.ones(rules.num_actions), len(rows))
            weights[:, PASS] *= rng.random()
            tables.act(rows, draw_actions(weights / weights.sum(axis=1, keepdims=True), rng))


def cannot_lose(view):
    rules, own = view.rules, strength(view.cards, view.rules.ranking)
    seen = {*view.cards, *itertools.chain(*view.face_up)}
    unseen = [NAMES[card] for card in deck(rules.ranks, rules.suits) if NAMES[card] not in seen]
    for seat, shown in enumerate(view.face_up):
        if seat != view.seat and view.live[seat]:
            bar = own + (rules.ties == "split" or seat > view.seat)
            hidden = itertools.combinations(unseen, 4 - len(shown))
            if any(strength([*shown, *cards], rules.ranking) >= bar for cards in hidden):
                return False
    return True


def answers_of_sure_winners(rules, answer, count=150):
    """Return the chances of a pass with the hands that cannot lose, and with the others."""
    rng, passes = np.random.default_rng(0), {True: [], False: []}
    for spots in spots_to_pass_in(rules, Batch.draw(rules, count, rng), rng):
        chances = answer(*spots.observe(spots.rows))
        for row, seat in enumerate(spots.seats(spots.rows).tolist()):
            passes[cannot_lose(spots.view(row, seat))].append(chances[row, PASS])
    assert len(passes[True]) > 5
    return np.array(passes[True]), np.array(passes[False])


@pytest.mark.parametrize("ties", ["first", "split"])
def test_with_face_up_cards_exactly_the_sure_winners_are_kept(ties):
    rules = Rules.preset("austrian", players=3, ranks=4, ties=ties)

    def always_passing(observations, masks):
        answers = np.eye(rules.num_actions)[np.full(len(masks), PASS)]
        keep_in_answers(rules, observations, masks, answers)
        assert (answers * masks).sum() == len(masks)
        return answers

    sure, others = answers_of_sure_winners(rules, always_passing)
    assert not sure.any()
    assert others.all()


@pytest.mark.parametrize(
    ("rules", "method"),
    [
        (Rules.preset("heads-up", ranks=2, opening="bet-or-pass"), "exact"),
        (Rules.preset("heads-up", ranks=5, suits=2), "exact"),
        (Rules.preset("heads-up", ranks=5, suits=2, max_raises=2), "sampled"),
    ],
    ids=str,
)
def test_no_solution_passes_a_sure_winner_however_short_its_run(rules, method):
    agent = solve(rules, iterations=1, method=method).agent
    sure, others = answers_of_sure_winners(rules, agent.probabilities, 300)
    assert not sure.any()
    assert others.any()


@pytest.mark.parametrize("game", GAMES)
def test_no_expert_passes_four_aces_in_spots_that_random_rivals_lead_to(game):
    rules, rng, asked = GAMES[game], np.random.default_rng(0), 0
    expert = load("expert", rules)
    for spots in spots_to_pass_in(rules, Batch.draw(rules, 3000, rng), rng):
        shows_an_ace = np.isin(spots.face_up[:, : rules.players], ACES).any(axis=2)
        for position in range(rules.players):
            is_possible = ~np.delete(shows_an_ace, position, axis=1).any(axis=1)
            own = spots.take(np.flatnonzero((spots.actors == position) & is_possible))
            if rules.face_up:
                own.face_up[:, position] = ACES[:2]
            own.give(position, np.tile(ACES, (len(own), 1)))
            assert not expert.probabilities(*own.observe(own.rows))[:, PASS].any()
            asked += len(own)
    assert asked > 1000


@pytest.mark.parametrize("game", [game for game, rules in GAMES.items() if rules.face_up])
def test_no_expert_passes_a_hand_that_the_face_up_cards_make_a_sure_winner(game):
    rules = GAMES[game]
    count = 3000 if rules.players == 2 else 400  # two seats show few cards, so few hands are sure
    sure, others = answers_of_sure_winners(rules, load("expert", rules).probabilities, count)
    assert not sure.any()
    assert others.mean() > 0.3


def test_a_solution_has_no_even_split_where_play_never_goes():
    solver = VectorCFR(Rules.preset("czech", players=3))
    for _ in range(40):
        solver.iterate()
    even = [np.ptp(strategy, axis=0) < 1e-3 for strategy in table_strategies(solver.agent())]
    assert np.concatenate(even).mean() < 0.002


def mean_passes(spec, game, cards):
    """Return the expert's mean chance to pass `cards` in spots that random rivals lead to."""
    rules, rng, passes = GAMES[game], np.random.default_rng(0), []
    expert = load(spec, rules)
    for spots in spots_to_pass_in(rules, Batch.draw(rules, 1000, rng), rng):
        for position in range(rules.players):
            own = spots.take(np.flatnonzero(spots.actors == position))
            own.give(position, np.tile(parse_cards(cards), (len(own), 1)))
            passes += expert.probabilities(*own.observe(own.rows))[:, PASS].tolist()
    return np.mean(passes)


@pytest.mark.parametrize("players", range(4, 8))
def test_the_hungarian_networks_play_the_rarest_hands_sensibly(players):
    game = f"hungarian-{players}"
    assert mean_passes("expert-v2", game, "Kh Kb Kl Ka") == 0  # by a rule for the strongest hands
    assert mean_passes("expert", game, "Kh Kb Kl Ka") < 2e-4  # as it learnt: four aces beat them
    assert min(mean_passes(spec, game, "7h 8b 9l 7a") for spec in ("expert-v2", "expert")) > 0.85
