"""What the training loop needs of a learner, whether it is ours or a user's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from ferbl_agents.learners.experience import Inputs, draw_lineup
from ferbl_agents.learners.networks import Network, Perceptron
from ferbl_agents.learners.settings import NetworkSettings, Settings
from ferbl_agents.learners.state import as_arrays, restored, shared_copies, ties
from ferbl_agents.learners.warm_start import fits, imitate
from ferbl_agents.policies.memory_network import MemoryNetwork
from ferbl_agents.policies.networks import WITH_CARDS, NetworkAgent
from ferbl_agents.progress import Report
from ferbl_agents.runs.logs import Metrics
from ferbl_env.arrays import Array, Ints
from ferbl_env.bots.contract import Player
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

OwnSettings = TypeVar("OwnSettings", bound=Settings)

# A resumed learner gets these attributes by being built again from the run's plan.
_GIVEN = ("rules", "settings", "opponents", "device", "_ties")
# Fewer matches side by side would play slowly, and more deals would take too much memory.
_LEAST_MATCHES, _MOST_DEALS = 512, 65_536


class Learner(ABC, Generic[OwnSettings]):
    """The base of a learning algorithm, which `train` runs, logs, assesses and resumes.

    A subclass writes `set_up`, `update` and `agent`, and keeps all its state in attributes. A
    checkpoint holds the torch modules, optimisers, `Tables` and numpy generators that `set_up`
    made. It also holds numeric arrays, tensors without gradients, numbers, and data that JSON gives
    back unchanged, such as a list but not a tuple. It refuses any other attribute, and any that
    shares memory, a list or a dict with another. The global generators are seeded before each
    update, so a resumed run goes on exactly.

    Args:
        rules: The rules of the game. Like the others but `seed`, it is kept as an attribute.
        settings: An instance of `SETTINGS`.
        seed: The seed of `rng`.
        opponents: The players for the other seats, or none for self-play.
        device: The torch device for the networks.

    Attributes:
        SETTINGS: A frozen dataclass that extends `Settings`. Its fields are the keys of
            `--setting`.
        rng: The numpy generator to draw from.
        steps, updates: The numbers of decisions and of updates so far.
    """

    SETTINGS: ClassVar[type[Settings]] = Settings

    def __init__(
        self,
        rules: Rules,
        settings: OwnSettings,
        seed: int,
        opponents: Sequence[Player] = (),
        device: str = "cpu",
    ) -> None:
        self.rules, self.settings, self.opponents, self.device = rules, settings, opponents, device
        self.rng = np.random.default_rng(seed)
        self.steps = 0  # decisions taken
        self.updates = 0
        self.set_up()
        self._ties = ties(self._own_attributes())

    @abstractmethod
    def set_up(self) -> None:
        """Make the networks, buffers and tables."""

    @abstractmethod
    def update(self) -> Metrics:
        """Play and learn once, add the decisions to `steps`, and return numbers to log by name."""

    @abstractmethod
    def agent(self) -> Any:
        """Return what has been learnt, as a torch module or an agent that `save` takes."""

    def is_finished(self) -> bool:
        """Return whether the run should end before its budget is spent."""
        return False

    def start_from(self, agent: Player, report: Report) -> None:
        """Serve `--init`: take an agent's weights if they fit the network, or else imitate it.

        Args:
            agent: The player to start from.
            report: A function to call with the fraction that is done and a few words.
        """
        if not (networks := self.policy_networks()):
            raise InputError(f"{type(self).__name__} has no start_from, so it cannot use --init")
        if isinstance(agent, NetworkAgent | MemoryNetwork) and fits(
            networks[0], agent, type(self.agent())
        ):
            networks[0].load_layers(agent.layers)
        else:
            deals = self.settings.init_deals
            imitate(networks[0], self.inputs(), agent, self.rules, deals, self.rng, report)
        for copy in networks[1:]:
            copy.load_state_dict(networks[0].state_dict())

    def policy_networks(self) -> list[Network]:
        """Return the trained network that the agent comes from, and then its copies."""
        return []

    def has_memory(self) -> bool:
        """Return whether its networks also read the counts of the match so far."""
        return False

    def deals_in_a_row(self) -> int:
        """Return how many deals an update plays at a table: a whole match, if anyone remembers.

        No checkpoint then falls inside a match, so none has to hold a bot's memory.
        """
        has_bots = not all(isinstance(opponent, Agent) for opponent in self.opponents)
        return self.rules.deals if has_bots or self.has_memory() else 1

    def tables_to_play(self, tables: Batch) -> Batch:
        """Return `tables`, or for whole matches fewer new ones, with about as many deals in all."""
        if (deals := self.deals_in_a_row()) == 1:
            return tables
        least = min(_LEAST_MATCHES, len(tables), _MOST_DEALS // deals)
        return self.new_tables(max(len(tables) // deals, least))

    def new_network(self, values: int = 1) -> Network:
        """Return a network of the widths in `settings`, with `values` outputs for a critic."""
        widths = [self.inputs().size(self.rules), *self.settings.hidden]
        return Network(widths, self.rules.num_actions, values, self.rng).to(self.device)

    def inputs(self) -> Inputs:
        """Return which features the networks read."""
        sees_cards = isinstance(self.settings, NetworkSettings) and self.settings.inputs == "cards"
        return Inputs(self.has_memory(), sees_cards)

    def network_agent(
        self, network: Network, kind: type[NetworkAgent] = NetworkAgent
    ) -> NetworkAgent:
        """Return the agent that plays `network` as `kind` does, with this learner's inputs."""
        return (WITH_CARDS[kind] if self.inputs().cards else kind)(self.rules, network.layers())

    def new_tables(self, count: int) -> Batch:
        """Return `count` freshly dealt tables."""
        return Batch.draw(self.rules, count, self.rng)

    def new_lineup(self, tables: Batch) -> Ints:
        """Draw who takes each seat at `tables`."""
        return draw_lineup(tables, len(self.opponents), self.rng, self.settings.opponent_chances())

    def decay(self, horizon: int) -> float:
        """Return a factor that falls from 1 to 1/2 at `horizon` steps, and on toward 0."""
        return horizon / (horizon + self.steps)

    def follow(self, average: Perceptron, network: Perceptron, span: float) -> None:
        """Keep `average` the mean of `network` over about the last `span` of all updates."""
        average.move_toward(network, 1 / (1 + span * self.updates))

    def state(self) -> dict[str, Array]:
        """Return all that the learner holds, as arrays named "attribute/part"."""
        state: dict[str, Array] = {}
        attributes, kind = self._own_attributes(), type(self).__name__
        for name, part in attributes.items():
            try:
                state |= {f"{name}/{key}": array for key, array in as_arrays(part).items()}
            except (TypeError, ValueError):
                raise InputError(
                    f"a checkpoint cannot hold {kind}.{name}, which is {brief(part)}; "
                    "keep it as a network, an array, a number, or plain lists and dicts"
                ) from None
        tied = ties(attributes)
        for name in sorted(tied | self._ties, key=lambda name: name in self._ties):
            if tied.get(name) != self._ties.get(name):
                raise InputError(
                    f"a checkpoint can hold {kind}.{name} only if set_up makes it, and it then "
                    "shares with other attributes just what it shared after set_up"
                )
        if shared := shared_copies(attributes):
            name, other = shared
            how = "holds one list or dict twice" if name == other else f"shares data with {other}"
            raise InputError(
                f"a checkpoint cannot hold {kind}.{name}, which {how} and would not after "
                "resuming; make it a copy, or look it up each time"
            )
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take up a `state`, including the attributes that were first set after `set_up`."""
        by_name: dict[str, dict[str, Array]] = {name: {} for name in vars(self)}
        for key, array in state.items():
            name, _, inner = key.partition("/")
            by_name.setdefault(name, {})[inner] = array
        for name, saved in by_name.items():
            if name not in _GIVEN:
                setattr(self, name, restored(vars(self).get(name), saved, self.device))

    def _own_attributes(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name not in _GIVEN}
