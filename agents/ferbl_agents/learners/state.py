"""A learner's attributes as the arrays of a checkpoint, and back.

Modules, optimisers, tables and generators are filled in place, and all else comes back as a copy.
A resumed learner is therefore the same only if the former are tied to each other as `set_up` tied
them, and the latter share nothing. `ties` and `shared_copies` let a checkpoint check both.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from ferbl_agents.learners.buffers import Buffer, Samples
from ferbl_agents.learners.networks import Optimiser
from ferbl_agents.policies.mixtures import MixedAgent
from ferbl_agents.policies.stored import as_stored, from_stored
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array
from ferbl_env.core import Batch, arrays_of, restore_tables
from ferbl_env.tables import Tables

# These are filled in place, so a new learner must already have them.
MADE_IN_SET_UP = (torch.nn.Module, torch.optim.Optimizer, Tables, np.random.Generator)
_JSON_TYPES = frozenset([type(None), bool, int, float, np.float64, str, list, dict])


def as_arrays(part: Any) -> dict[str, Array]:
    """Return the arrays that stand for one attribute, or raise a TypeError or a ValueError."""
    match part:
        case np.ndarray() if type(part) is np.ndarray and part.dtype.kind in "biuf":
            # The order in memory decides the order of sums, and so their rounding.
            is_transposed = part.flags.f_contiguous and not part.flags.c_contiguous
            return {"transposed_array": part.T.copy()} if is_transposed else {"array": part.copy()}
        case np.generic() if part.dtype.kind in "biuf":
            return {"scalar": np.array(part)}
        case int() if type(part) in (int, bool) and abs(part) < 2**63:
            return {"value": np.array(part)}
        case torch.Tensor() if type(part) is torch.Tensor and not part.requires_grad:
            return {"tensor": part.cpu().numpy()}
        case torch.nn.Module():
            return {key: tensor.cpu().numpy() for key, tensor in part.state_dict().items()}
        case Optimiser():
            return _flattened(part.moments)
        case torch.optim.Optimizer():
            groups = json.dumps(part.state_dict()["param_groups"])
            moments = _flattened(part.state_dict()["state"])
            return moments | {"groups": np.frombuffer(groups.encode(), np.uint8)}
        case MixedAgent():
            return dict(as_stored(part, {}).arrays)
        case Tables():
            return arrays_of(part)
        case Samples():
            return dict(part)
        case Buffer():
            return part.state()
        case Batch():
            return {"states": part.stored()}
        case np.random.Generator():
            return {"state": _as_json(part.bit_generator.state)}
    text, kinds = _as_json(part), [type(holder[key]) for holder, key in _places([part])]
    if not _JSON_TYPES.issuperset(kinds):
        raise TypeError("JSON would give back another type")
    # numpy's floats are floats to JSON, but arithmetic with them has another precision.
    numpy_floats = np.flatnonzero([kind is np.float64 for kind in kinds])
    return {"json": text} | ({"numpy_floats": numpy_floats} if len(numpy_floats) else {})


def ties(attributes: Mapping[str, Any]) -> dict[str, list[tuple[str, int]]]:
    """Say of each attribute that is filled in place which attribute first holds each piece of it.

    The pieces of a module or an optimiser are its parameters.
    """
    first: dict[int, tuple[str, int]] = {}
    return {
        name: [first.setdefault(id(piece), (name, n)) for n, piece in enumerate(_pieces(part))]
        for name, part in sorted(attributes.items())
        if isinstance(part, MADE_IN_SET_UP)
    }


def shared_copies(attributes: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return two attributes that share memory, a list or a dict, and would not after resuming."""
    owners: dict[int, str] = {}
    for name, part in attributes.items():
        for holder, key in _places([part]):
            if type(holder[key]) in (list, dict):
                if id(holder[key]) in owners:
                    return name, owners[id(holder[key])]
                owners[id(holder[key])] = name
    memory = [(name, array) for name, part in attributes.items() for array in _memory_of(part)]
    for name, part in attributes.items():
        if isinstance(part, np.ndarray | torch.Tensor):
            for other, array in memory:
                if other != name and _overlap(part, array):
                    return name, other
    return None


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the list or dict and the key of every value that is nested in `holder`."""
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if type(holder[key]) in (list, dict):
            yield from _places(holder[key])


def _pieces(part: Any) -> list[Any]:
    if isinstance(part, torch.optim.Optimizer):
        return [part, *(each for group in part.param_groups for each in group["params"])]
    return [part, *(part.parameters() if isinstance(part, torch.nn.Module) else ())]


def _memory_of(part: Any) -> list[Array | torch.Tensor]:
    match part:
        case torch.nn.Module():
            held = list(part.state_dict().values())
        case torch.optim.Optimizer():
            held = [each for moments in part.state.values() for each in moments.values()]
        case _:
            held = [part]
    return [each for each in held if isinstance(each, np.ndarray | torch.Tensor)]


def _overlap(*both: Array | torch.Tensor) -> bool:
    on_gpu = [each for each in both if isinstance(each, torch.Tensor) and not each.is_cpu]
    if on_gpu:
        return len(on_gpu) == 2 and len({each.untyped_storage().data_ptr() for each in on_gpu}) == 1
    one, other = (
        each.detach().numpy() if isinstance(each, torch.Tensor) else each for each in both
    )
    return np.shares_memory(one, other)


def _flattened(moments: Mapping[int, Mapping[str, Any]]) -> dict[str, Array]:
    return {
        f"{index}/{name}": torch.as_tensor(moment).cpu().numpy()
        for index in moments
        for name, moment in moments[index].items()
        if moment is not None
    }


def _moments_in(saved: Mapping[str, Array], device: str) -> dict[int, dict[str, torch.Tensor]]:
    moments: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in saved.items():
        if key != "groups":
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(array, device=device)
    return moments


def _as_json(data: object) -> Array:
    text = json.dumps(data)
    if (read := json.loads(text)) != data and repr(read) != repr(data):  # NaN equals nothing
        raise ValueError("JSON would change it")
    return np.frombuffer(text.encode(), np.uint8)


def restored(part: Any, saved: dict[str, Array], device: str) -> Any:
    """Return an attribute as it was saved. `part` is its value in a new learner, if it has one."""
    match part:
        case torch.nn.Module():
            part.load_state_dict({key: torch.tensor(array) for key, array in saved.items()})
        case Optimiser():
            part.moments = _moments_in(saved, device)
        case torch.optim.Optimizer():
            groups = json.loads(saved["groups"].tobytes())
            part.load_state_dict({"state": _moments_in(saved, "cpu"), "param_groups": groups})
        case MixedAgent():
            return from_stored(Stored(part.KIND, part.rules, saved, {}))
        case Tables():
            restore_tables(part, saved)
        case Samples():
            return Samples(saved)
        case Buffer():
            part.restore(saved)
        case Batch():
            part.restore(saved["states"])
        case np.random.Generator():
            part.bit_generator.state = json.loads(saved["state"].tobytes())
        case _ if "array" in saved:
            return saved["array"].copy()
        case _ if "transposed_array" in saved:
            return saved["transposed_array"].copy().T
        case _ if "scalar" in saved:
            return saved["scalar"][()]
        case _ if "tensor" in saved:
            return torch.tensor(saved["tensor"], device=device)
        case _ if "json" in saved:
            places = list(_places(whole := [json.loads(saved["json"].tobytes())]))
            for holder, key in (places[number] for number in saved.get("numpy_floats", ())):
                holder[key] = np.float64(holder[key])
            return whole[0]
        case _:
            return saved["value"].item()
    return part
