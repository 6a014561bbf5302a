import shlex

import numpy as np
import pytest

from commands import ferbl
from ferbl_agents import exploit, load, solve
from ferbl_agents.expert import FOLDER, FOLDERS, GAMES, file_of, has_expert
from ferbl_agents.storage import container
from ferbl_env import CALL, PASS, Game, InputError, Rules
from ferbl_experiments import tournament
from players import table_strategies
from recipes import Recipe, build, read_recipes, store
from strength import least_winnings, passing_rates


def test_the_files_record_their_recipes():
    recipes = read_recipes()
    assert recipes.keys() == {file_of(game).stem for game in GAMES}
    for game in GAMES:
        stored = container.read(file_of(game), container.AGENT, with_arrays=False)
        recipe = Recipe(**{k: v for k, v in stored.details.items() if k in Recipe._fields})
        assert recipe == recipes[file_of(game).stem]
        assert recipe.method == "vector-cfr" or {"processor", "versions"} <= recipe.made_with.keys()


def test_the_files_are_small():
    assert [len([*folder.glob("*.safetensors")]) for folder in FOLDERS.values()] == [18, 18, 3]
    assert sum(path.stat().st_size for path in FOLDER.rglob("*.safetensors")) <= 35_000_000


@pytest.mark.parametrize(
    ("spec", "game", "bound"),
    [
        ("expert-v1", "heads-up", 0.001),
        ("expert-v1", "czech-3", 0.0005),
        ("expert", "heads-up", 0.001),
        ("expert", "czech-3", 0.0005),
        ("expert", "hungarian-2", 0.002),
    ],
)
def test_the_tables_are_within_their_nash_conv_as_stored(spec, game, bound):
    result = exploit(spec, GAMES[game], method="exact")
    assert result.exact
    assert bound / 10 < result.nash_conv <= bound


@pytest.mark.parametrize("game", GAMES)
def test_each_expert_wins_at_a_table_of_loose_players(game):
    rules, deals = GAMES[game], 300_000 if game == "czech-4" else 20_000  # its margin is narrow
    result = tournament(["expert", "loose"], rules, episodes=deals // rules.deals, format="pairs")
    assert result.standing("expert").against["loose"].ci95[0] > 0


@pytest.mark.parametrize("game", GAMES)
def test_each_expert_knows_its_hands_and_beats_a_baseline(game):
    rules = GAMES[game]
    with_best, with_worst = passing_rates(load("expert", rules), rules)
    assert with_best < 0.05
    assert with_worst > 0.6
    assert least_winnings("expert", "call", rules, 20_000 if "czech" in game else 4000) > 0


def test_options_that_change_nothing_keep_the_expert():
    assert load("expert", Rules.preset("czech", deals=50)).rules == GAMES["czech-4"]
    assert not has_expert(Rules.preset("hungarian", ante=1))


@pytest.mark.parametrize(
    ("rules", "limit"),
    [
        (Rules.preset("heads-up", ranks=3, max_raise=1, deals=9), "--iterations 1"),
        (Rules.preset("hungarian", players=2, ranks=3, max_raise=1, deals=3), "--iterations 1"),
        (Rules.preset("hungarian", players=3, ranks=4, max_raise=1), "--steps 1"),
    ],
    ids=str,
)
def test_other_rules_get_the_command_that_makes_an_expert(rules, limit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="expert has no strategy for") as refusal:
        load("expert", rules)
    command = str(refusal.value).partition(": ferbl ")[2]
    assert ferbl(f"{command} {limit}").status == 0
    assert load(shlex.split(command)[-1], rules).rules.players == rules.players


def test_a_recipe_gives_the_same_file_each_time(tmp_path):
    for name in "ab":
        build("czech-3", Recipe("vector-cfr", 5, 2, most_by_class=3), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_networks_recipe_goes_on_from_its_checkpoint(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("recipes._ROUNDS_A_CHECKPOINT", 2)
    settings = {"hidden": [4], "traversals": 4, "rounds": 1}
    recipe = Recipe("range-learning", 0, 3, settings=settings, sparring=0.1, sparring_rounds=1)
    build("heads-up", recipe, tmp_path / "whole")
    build("heads-up", recipe._replace(sparring_rounds=0), tmp_path / "resumed")
    capsys.readouterr()
    build("heads-up", recipe, tmp_path / "resumed")
    assert len(capsys.readouterr().out.splitlines()) == 2
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "resumed").read_bytes()


def test_rounding_to_bytes_barely_moves_a_table(tmp_path):
    agent = solve(Rules.preset("heads-up", ranks=3, max_raise=1), iterations=20).agent
    store(agent, Recipe("vector-cfr", 0, 20), tmp_path / "small")
    small = load(tmp_path / "small")
    assert small.weights.dtype == np.uint8
    np.testing.assert_array_equal(small.index.keys, agent.index.keys)
    for rounded, whole in zip(table_strategies(small), table_strategies(agent), strict=True):
        np.testing.assert_allclose(rounded, whole, atol=1 / 255)


def test_an_expert_at_a_large_table_knows_who_was_forced_to_enter():
    """The last seat is alone with one rival, whose cards are any if it had to pay."""
    agent, entries = load("expert", GAMES["czech-6"]), []
    for first in (PASS, CALL):
        games = [Game(agent.rules, seed=seed) for seed in range(300)]
        for game in games:
            game.apply(first)
            while game.seat != 5:
                game.apply(PASS)
        seen = np.array([game.observe(5) for game in games]), np.array([g.mask() for g in games])
        entries.append(agent.probabilities(*seen)[:, CALL].mean())
    assert entries[0] > 2 * entries[1]
