"""`expert`: the strong strategies that come with the package.

The plain name means the newest generation. From the third on, no expert makes a dominated move,
and a game that needed no new file plays its older table with that guard.
"""

from pathlib import Path

from ferbl_agents.expert.matches import InOtherMatches
from ferbl_agents.policies.stored import open_agent
from ferbl_agents.policies.table import TableAgent
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent
from ferbl_env.rules import PRESETS, Rules, check_playable

EXPERT, EXPERT_SEARCH = "expert", "expert-search"
FOLDER = Path(__file__).parent
FOLDERS = {1: FOLDER, 2: FOLDER / "v2", 3: FOLDER / "v3"}  # by generation
_GUARDED = 3  # the first generation that is
# The sizes of table at which one network plays, in a file that has the preset's name.
_NETWORK_SEATS = {"austrian": range(2, 8), "hungarian": range(4, 8)}
_SOLVED_AGAIN = ("hungarian-3",)  # the other tables are those of the second generation

_SEATS = {"czech": range(3, 9), "austrian": range(2, 8), "hungarian": range(2, 8)}
GAMES = {
    "heads-up": Rules.preset("heads-up"),
    **{
        f"{preset}-{players}": Rules.preset(preset, players=players)
        for preset, seats in _SEATS.items()
        for players in seats
    },
}


def has_expert(rules: Rules) -> bool:
    return game_in_any_match(rules) is not None


def house_agent(rules: Rules) -> str:
    """Return the spec of the default opponent, who also gives the hints."""
    return EXPERT if has_expert(rules) else EXPERT_SEARCH


def load_expert(rules: Rules, generation: int | None = None) -> Agent:
    """Return the expert for `rules`, by default the newest."""
    if (game := game_in_any_match(rules)) is None:
        raise InputError(
            f"expert has no strategy for {rules}; use {EXPERT_SEARCH}, which plays any rules, "
            f"or make one with: {_command(rules)}"
        )
    known = generations_of(game)
    if (generation := generation or known[-1]) not in known:
        raise InputError(
            f"there is no {name_of(generation)} for {rules}; the newest is {name_of(known[-1])}"
        )
    expert = open_agent(file_of(game, generation), GAMES[game])
    assert isinstance(expert, Agent)
    if isinstance(expert, TableAgent):
        expert.is_guarded = generation >= _GUARDED
    return expert if game_of(rules) else InOtherMatches(rules, expert, GAMES[game].deals)


def name_of(generation: int) -> str:
    """Return the spec that always means one generation."""
    return f"{EXPERT}-v{generation}"


def generations_of(game: str) -> list[int]:
    return sorted(generation for generation in FOLDERS if file_of(game, generation).exists())


def file_of(game: str, generation: int | None = None) -> Path:
    """Return the path of the file that an expert plays by, by default the newest."""
    generation, preset = generation or max(FOLDERS), game.rpartition("-")[0]
    if generation < _GUARDED:
        return FOLDERS[generation] / f"{game}.safetensors"
    if GAMES[game].players in _NETWORK_SEATS.get(preset, ()):
        return FOLDERS[generation] / f"{preset}.safetensors"
    solved_in = generation if game in _SOLVED_AGAIN else generation - 1
    return FOLDERS[solved_in] / f"{game}.safetensors"


def game_of(rules: Rules) -> str | None:
    """Return the name of the game in GAMES that `rules` amount to, or None."""
    for game, made_for in GAMES.items():
        try:
            check_playable(EXPERT, made_for, rules)
        except InputError:
            continue
        return game
    return None


def game_in_any_match(rules: Rules) -> str | None:
    """Return the game whose expert can play `rules`, whatever the length of their matches."""
    return game_of(rules) or game_of(rules.replace(deals=rules.players))


def _command(rules: Rules) -> str:
    """Return the command that makes a strong agent for `rules`.

    Networks do best with face-up cards, and beyond two seats a match's tree is seldom small.
    """
    carries = rules.deals > 1 and rules.can_carry
    if rules.face_up or (carries and rules.players > 2):
        return f"ferbl train range {_flags(rules)} --minutes 10 --out runs/my-expert"
    game = f"{_flags(rules)} --minutes 10" if carries else _flags(rules.replace(deals=1))
    return f"ferbl solve {game} --out my-expert.safetensors"


def _flags(rules: Rules) -> str:
    changes = {p: rules.differences(Rules.preset(p, players=rules.players)) for p in PRESETS}
    preset = min(changes, key=lambda name: len(changes[name]))
    settings = [f"--set {rules.option_text(name)}" for name in changes[preset]]
    return " ".join([f"--rules {preset} --players {rules.players}", *settings])
