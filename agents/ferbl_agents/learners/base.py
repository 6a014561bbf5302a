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
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules

OwnSettings = TypeVar("OwnSettings", bound=Settings)

# These attributes are the run's plan, from which a resumed learner is built again.
_GIVEN = ("rules", "settings", "opponents", "device")


class Learner(ABC, Generic[OwnSettings]):
    """A learner keeps all its state in attributes, and draws only from `rng`.

    `state` saves every attribute that is a network, an optimiser, a buffer, a batch, a generator,
    an array, a tensor, a number or plain JSON data, and refuses any other. So a resumed run goes
    on exactly, with no code for it in each learner.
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
        """Return the agent that has been learnt so far, and change nothing."""

    def new_network(self, values: int = 1) -> Network:
        return Network(self.rules, self.settings.hidden, self.rng, values).to(self.device)

    def new_tables(self, count: int) -> Batch:
        return Batch.draw(self.rules, count, self.rng)

    def decay(self, horizon: int) -> float:
        """Return a factor that falls from 1 to 1/2 at `horizon` steps, and on toward 0."""
        return horizon / (horizon + self.steps)

    def follow(self, average: Network, network: Network, span: float) -> None:
        """Keep `average` the mean of `network` over about the last `span` of all updates."""
        average.move_toward(network, 1 / (1 + span * self.updates))

    def state(self) -> dict[str, Array]:
        """Return all that the learner holds, as arrays named "attribute/part"."""
        state: dict[str, Array] = {}
        for name, part in vars(self).items():
            try:
                saved = {} if name in _GIVEN else _saved(part)
            except (TypeError, ValueError):
                raise InputError(
                    f"a checkpoint cannot hold {type(self).__name__}.{name}, which is "
                    f"{brief(part)}; keep it as a network, an array, a number or JSON data"
                ) from None
            state |= {f"{name}/{key}": array for key, array in saved.items()}
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        """Take up a `state`, including the attributes that were first set after `set_up`."""
        by_name: dict[str, dict[str, Array]] = {name: {} for name in vars(self)}
        for key, array in state.items():
            name, _, inner = key.partition("/")
            by_name.setdefault(name, {})[inner] = array
        for name, saved in by_name.items():
            if name not in _GIVEN:
                setattr(self, name, _restored(vars(self).get(name), saved, self.device))


def _saved(part: Any) -> dict[str, Array]:
    """Return the arrays that stand for one attribute, or raise a TypeError or a ValueError."""
    match part:
        case np.ndarray() | np.generic() if part.dtype.kind in "biuf":
            return {"array" if isinstance(part, np.ndarray) else "scalar": np.array(part)}
        case int() if abs(part) < 2**63:
            return {"value": np.array(part)}
        case torch.Tensor() if not part.requires_grad:
            return {"tensor": part.cpu().numpy()}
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
            return {"state": _as_json(part.bit_generator.state)}
    return {"json": _as_json(part)}


def _as_json(data: object) -> Array:
    text = json.dumps(data)
    if (read := json.loads(text)) != data and repr(read) != repr(data):  # NaN equals nothing
        raise ValueError("JSON would change it")
    return np.frombuffer(text.encode(), np.uint8)


def _restored(part: Any, saved: dict[str, Array], device: str) -> Any:
    """Return an attribute as it was saved. `part` is its value in a new learner, if it has one."""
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
        case _ if "array" in saved:
            return saved["array"].copy()
        case _ if "scalar" in saved:
            return saved["scalar"][()]
        case _ if "tensor" in saved:
            return torch.tensor(saved["tensor"], device=device)
        case _ if "json" in saved:
            return json.loads(saved["json"].tobytes())
        case _:
            return saved["value"].item()
    return part
