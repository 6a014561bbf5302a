"""What the training loop needs of a learner, and the saving of all that a learner holds."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch

from ferbl_agents.learners.buffers import Buffer
from ferbl_agents.learners.networks import Network, Optimiser
from ferbl_agents.learners.settings import Settings
from ferbl_agents.play.bots import Player
from ferbl_agents.policies.networks import NetworkAgent
from ferbl_agents.runs.logs import Metrics
from ferbl_env.arrays import Array
from ferbl_env.core import STATE, Batch
from ferbl_env.rules import Rules

OwnSettings = TypeVar("OwnSettings", bound=Settings)


class Learner(ABC, Generic[OwnSettings]):
    """A learner keeps all its state in attributes, and draws only from `rng`.

    `state` saves every attribute that is a network, an optimiser, a buffer, a batch, a generator
    or an int. So a resumed run goes on exactly, with no code for it in each learner.
    """

    SETTINGS: ClassVar[type[Settings]]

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

    @abstractmethod
    def set_up(self) -> None:
        """Make the networks, buffers and tables."""

    @abstractmethod
    def update(self) -> Metrics:
        """Play some deals and learn from them, counting both in `steps` and `updates`."""

    @abstractmethod
    def agent(self) -> NetworkAgent:
        """What has been learnt so far. Asking changes nothing."""

    def new_network(self, values: int = 1) -> Network:
        return Network(self.rules, self.settings.hidden, self.rng, values).to(self.device)

    def new_tables(self, count: int) -> Batch:
        return Batch.draw(self.rules, count, self.rng)

    def decay(self, horizon: int) -> float:
        """A factor that falls from 1, is 1/2 at `horizon` steps, and knows nothing of the end."""
        return horizon / (horizon + self.steps)

    def follow(self, average: Network, network: Network, span: float) -> None:
        """Keep `average` the mean of `network` over about the last `span` of all updates."""
        average.move_toward(network, 1 / (1 + span * self.updates))

    def state(self) -> dict[str, Array]:
        return {
            f"{name}/{key}": array
            for name, part in vars(self).items()
            for key, array in _saved(part).items()
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, part in vars(self).items():
            prefix = f"{name}/"
            own = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
            if isinstance(part, int):
                setattr(self, name, int(own["value"]))
            else:
                _restore(part, own)


def _saved(part: Any) -> dict[str, Array]:
    match part:
        case int():
            return {"value": np.array(part)}
        case torch.nn.Module():
            return {key: tensor.cpu().numpy() for key, tensor in part.state_dict().items()}
        case Optimiser():
            moments = part.adam.state_dict()["state"]
            return {f"{i}/{k}": t.cpu().numpy() for i in moments for k, t in moments[i].items()}
        case Buffer():
            return part.state()
        case Batch():
            return {"states": part.states.view(np.uint8)}
        case np.random.Generator():
            return {"state": np.frombuffer(json.dumps(part.bit_generator.state).encode(), np.uint8)}
    return {}


def _restore(part: Any, saved: dict[str, Array]) -> None:
    match part:
        case torch.nn.Module():
            part.load_state_dict({key: torch.tensor(array) for key, array in saved.items()})
        case Optimiser():
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for key, array in saved.items():
                index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = torch.tensor(array)
            part.adam.load_state_dict({**part.adam.state_dict(), "state": moments})
        case Buffer():
            part.restore(saved)
        case Batch():
            part.states[:] = saved["states"].view(STATE)
        case np.random.Generator():
            part.bit_generator.state = json.loads(saved["state"].tobytes())
