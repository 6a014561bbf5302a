"""Saving and opening agents."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ferbl_agents.policies import onnx_files
from ferbl_agents.policies.buckets import BucketAgent, GuardedBucketAgent
from ferbl_agents.policies.memory_network import MemoryNetwork
from ferbl_agents.policies.mixtures import MixedAgent, is_mixture
from ferbl_agents.policies.named import ANY_RULES, name_among
from ferbl_agents.policies.networks import NETWORK_CLASSES, NetworkAgent
from ferbl_agents.policies.onnx_network import OnnxAgent
from ferbl_agents.policies.range_network import PublicNetworkAgent, RangeNetworkAgent
from ferbl_agents.policies.table import OrderedTableAgent, TableAgent
from ferbl_agents.storage import container
from ferbl_agents.storage.files import PathLike, prepare_new_file
from ferbl_env.arrays import Array
from ferbl_env.bots.contract import Player
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent
from ferbl_env.rules import DEFAULT_RULES, Rules, as_rules, check_playable

StoredAgent: TypeAlias = TableAgent | BucketAgent | NetworkAgent | OnnxAgent

AGENT_FILE = "agent.safetensors"  # in a run's folder

STORED_CLASSES: tuple[type[StoredAgent], ...] = (
    TableAgent,
    OrderedTableAgent,
    BucketAgent,
    GuardedBucketAgent,
    *NETWORK_CLASSES,
    PublicNetworkAgent,
    RangeNetworkAgent,
    OnnxAgent,
)
_KINDS = {kind.KIND: kind for kind in STORED_CLASSES}


def save(
    agent: Player,
    path: PathLike,
    details: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Store an agent in a file, whose path is then a spec.

    Args:
        agent: An agent that Ferbl made or loaded.
        path: The file. Only an ONNX network can go in one that ends in ".onnx".
        details: JSON data on how the agent was made.
        overwrite: Whether to replace the file if it exists.
    """
    file, stored = Path(path), as_stored(agent, details or {})
    if onnx_files.is_onnx(file) and not isinstance(agent, OnnxAgent):
        raise InputError(f"only an ONNX network can go in {file}; end the name in .safetensors")
    prepare_new_file(file, overwrite)
    if onnx_files.is_onnx(file):
        onnx_files.write(file, stored)
    else:
        container.write(file, container.AGENT, stored)


def own_rules(path: Path) -> Rules | None:
    """Return the rules that a stored agent was made for. Only an ONNX file may name none."""
    if onnx_files.is_onnx(path):
        return onnx_files.own_rules(path)
    return container.read(path, container.AGENT, with_arrays=False).rules


def files_of(path: Path) -> list[Path]:
    """Return a stored agent's file, and after it those that hold an ONNX network's weights."""
    return [path, *(onnx_files.data_files(path) if onnx_files.is_onnx(path) else [])]


def open_agent(path: Path, rules: Rules | None) -> StoredAgent | MixedAgent | MemoryNetwork:
    """Return the player in a file, provided that it can play `rules`."""
    if onnx_files.is_onnx(path):
        if (made_for := onnx_files.own_rules(path)) and rules:
            check_playable(str(path), made_for, rules)
        return onnx_files.read(path, made_for or rules or as_rules(DEFAULT_RULES))
    header = container.read(path, container.AGENT, with_arrays=False)
    if rules and header.kind != RangeNetworkAgent.KIND:  # whose arrays list its sizes of table
        check_playable(str(path), header.rules, rules)
    stored = container.read(path, container.AGENT)
    if stored.kind not in (*_KINDS, MixedAgent.KIND, MemoryNetwork.KIND):
        raise InputError(f"{path} holds an agent of the unknown kind {brief(stored.kind)}")
    try:
        with container.damage_reported(path):
            agent = from_stored(stored)
    except MemoryError as error:
        raise InputError(f"{path} is too large to open: {error}") from None
    if isinstance(agent, RangeNetworkAgent) and rules:
        agent = agent.at_table_of(rules.players) if rules.players in agent.seats else agent
        check_playable(str(path), agent.rules, rules)
    return agent


def as_stored(agent: Any, details: Mapping[str, Any]) -> container.Stored:
    if is_mixture(agent):
        return container.Stored(agent.KIND, agent.rules, _mixture_arrays(agent), details)
    if not isinstance(agent, STORED_CLASSES) and not isinstance(agent, MemoryNetwork):
        raise InputError(f"only agents that Ferbl made can be stored, not {brief(agent)}")
    arrays = agent.arrays()
    if isinstance(agent, OnnxAgent):
        arrays["model"] = np.frombuffer(agent.stated_model(), np.uint8)
    return container.Stored(agent.KIND, agent.rules, arrays, details)


def from_stored(stored: container.Stored) -> StoredAgent | MixedAgent | MemoryNetwork:
    if stored.kind == MemoryNetwork.KIND:
        return MemoryNetwork.from_stored(stored)
    if stored.kind != MixedAgent.KIND:
        return _KINDS[stored.kind].from_stored(stored)
    parts: dict[str, dict[str, Array]] = {}
    for name, array in stored.arrays.items():
        prefix, _, inner = name.partition("/")
        parts.setdefault(prefix, {})[inner] = array
    members: list[Agent] = []
    for number, about in enumerate(json.loads(stored.array("members", (None,), "u").tobytes())):
        kind, rules = about["kind"], Rules(**about["rules"])
        if kind in ANY_RULES:
            members.append(ANY_RULES[kind](rules))
        else:
            member = container.Stored(kind, rules, parts[str(number)], {})
            members.append(_KINDS[kind].from_stored(member))
    return MixedAgent(members, stored.array("weights", (len(members),)), stored.rules)


def _mixture_arrays(mixture: MixedAgent) -> dict[str, Array]:
    arrays, members = {"weights": mixture.weights}, []
    for number, agent in enumerate(mixture.agents):
        name = name_among(agent)
        member = container.Stored(name, mixture.rules, {}, {}) if name else as_stored(agent, {})
        arrays |= {f"{number}/{inner}": array for inner, array in member.arrays.items()}
        members.append({"kind": member.kind, "rules": member.rules.as_dict()})
    return arrays | {"members": np.frombuffer(json.dumps(members).encode(), np.uint8)}
