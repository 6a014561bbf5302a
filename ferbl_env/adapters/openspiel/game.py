"""The game and its states, as OpenSpiel's Python games define them."""

from typing import Any

from ferbl_env.actions import action_name, actions_in
from ferbl_env.adapters.openspiel.nodes import Node, root
from ferbl_env.adapters.openspiel.observer import Observer
from ferbl_env.cards import NUM_PAIRS, PAIRS, card_names
from ferbl_env.errors import InputError
from ferbl_env.extras import extra
from ferbl_env.rules import RANGES, Rules, as_rules

with extra("openspiel"):
    import pyspiel

NAME = "python_ferbl"

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Python Ferbl",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    min_num_players=RANGES["players"][0],
    max_num_players=RANGES["players"][1],
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=Rules().as_dict(),
)


class FerblGame(pyspiel.Game):  # type: ignore[misc]
    """This is Ferbl as an OpenSpiel game, whose parameters are the options of `Rules`."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.rules = rules = Rules(**(params or {}))
        self._root = root(rules)
        most_lost = float(rules.deals * rules.max_cost)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=NUM_PAIRS,
            num_players=rules.players,
            min_utility=-most_lost,
            max_utility=most_lost * (rules.players - 1),
            utility_sum=0.0,
            max_game_length=rules.deals * rules.max_decisions,
        )
        super().__init__(_TYPE, info, rules.as_dict())

    def __reduce__(self) -> tuple[Any, ...]:
        # OpenSpiel's own pickling would lose `rules`.
        return load_game, (self.rules,)

    def new_initial_state(self) -> "FerblState":
        return FerblState(self, self._root)

    def max_chance_nodes_in_history(self) -> int:
        return 2 * self.rules.players * self.rules.deals

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer | None:
        """Return an observer, or None, as OpenSpiel expects, for a type that the game lacks."""
        if isinstance(iig_obs_type, dict):  # without a type, C++ passes the parameters first
            iig_obs_type, params = None, iig_obs_type
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        own_cards = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if params:
            raise InputError("Ferbl's observers take no parameters")
        return Observer(self.rules, kind.perfect_recall) if own_cards and kind.public_info else None


class FerblState(pyspiel.State):  # type: ignore[misc]
    """An action is the engine's. An outcome of chance is a pair of cards, a row of `PAIRS`."""

    def __init__(self, game: FerblGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        node = self.node
        return node.seat if node.legal else _CHANCE if node.waiting else _TERMINAL

    def is_terminal(self) -> bool:
        return self.node.done

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if not self.node.waiting:
            raise InputError("no cards are being dealt")
        pairs = self.node.outcomes()
        return [(pair, 1 / len(pairs)) for pair in pairs]

    def returns(self) -> list[float]:
        node = self.node
        return list(node.returns) if node.done else [0.0] * node.rules.players

    def _legal_actions(self, player: int) -> list[int]:
        return list(actions_in(self.node.legal))

    def _apply_action(self, action: int) -> None:
        self.node = self.node.child(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _CHANCE:
            return "deal " + " ".join(card_names(PAIRS[action]))
        return action_name(self.node.rules, action)

    def __str__(self) -> str:
        moves = self.full_history()
        return ", ".join(self._action_to_string(move.player, move.action) for move in moves)


def load_game(rules: Rules | str = "czech") -> FerblGame:
    """Return the OpenSpiel game for `rules`, which may be the name of a preset."""
    game: FerblGame = pyspiel.load_game(NAME, as_rules(rules).as_dict())
    return game


pyspiel.register_game(_TYPE, FerblGame)
