"""The blueprint of `expert-search`: the expert that best fits the early part of any rules."""

import numpy as np

from ferbl_agents.expert import (
    GAMES,
    game_in_any_match,
    game_of,
    generations_of,
    has_expert,
    load_expert,
)
from ferbl_agents.policies.heuristics import STYLES, Heuristic
from ferbl_agents.policies.observations import checked_inputs, in_last_round
from ferbl_env.arrays import Bools, Floats
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules


class Borrowed:
    """Plays as the expert of `other` rules until the last round, and as `equity` in it."""

    ignores_draw_order = True

    def __init__(self, rules: Rules, other: Rules, generation: int | None = None) -> None:
        self.rules, self._expert = rules, load_expert(other, generation)
        self._other = other
        self._equity = Heuristic(rules, STYLES["equity"])

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        answers, other = self._equity.probabilities(observations, masks), self._other
        ours, theirs = observation_layout(self.rules), observation_layout(other)
        early = np.flatnonzero(~in_last_round(self.rules, observations))
        # What has happened so far lies at the start of each field, and of the actions.
        seen = np.zeros((len(early), theirs.size), np.float32)
        for source, field in zip(ours, theirs, strict=True):
            _copy_columns(observations[early, source], seen[:, field])
        _copy_columns(masks[early], legal := np.zeros((len(early), other.num_actions), np.bool_))
        _copy_columns(self._expert.probabilities(seen, legal), played := 0 * answers[early])
        answers[early] = played
        return answers


def blueprint_for(rules: Rules, generation: int | None = None) -> Agent:
    """Return the strongest agent for `rules` that needs no search."""
    if (other := nearest_game(rules, generation)) is None:
        return Heuristic(rules, STYLES["equity"])
    return (
        load_expert(rules, generation) if has_expert(rules) else Borrowed(rules, other, generation)
    )


def nearest_game(rules: Rules, generation: int | None = None) -> Rules | None:
    """Return the nearest of the experts' games that is the same until the last round, if any."""
    games = [GAMES[game] for game in GAMES if generation in (None, *generations_of(game))]
    if game := game_in_any_match(rules):
        return GAMES[game] if GAMES[game] in games else None
    late = {"opening", "ties", "deals"}
    if rules.early_betting != "open":
        late |= {"max_raises", "raising"}
    if rules.early_betting == "none":
        late |= {"max_raise", "doubling"}
    fitting = [game for game in games if late.issuperset(rules.differences(game))]
    return min(fitting, key=lambda game: len(rules.differences(game)), default=None)


def newest_generation(rules: Rules) -> int | None:
    """Return the generation of the expert that plays `rules`, or that is their blueprint."""
    nearest = nearest_game(rules)
    return generations_of(str(game_of(nearest)))[-1] if nearest else None


def _copy_columns(source: Floats | Bools, out: Floats | Bools) -> None:
    width = min(source.shape[1], out.shape[1])
    out[:, :width] = source[:, :width]
