"""Saving and opening agents."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ferbl_agents.policies.buckets import BucketAgent, GuardedBucketAgent
from ferbl_agents.policies.networks import (
    GreedyNetworkAgent,
    NetworkAgent,
    RawNetworkAgent,
    RawTanhNetworkAgent,
)
from ferbl_agents.policies.public_network import PublicNetworkAgent
from ferbl_agents.policies.table import OrderedTableAgent, TableAgent
from ferbl_agents.storage import container
from ferbl_agents.storage.files import PathLike, prepare_new_file
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules, check_playable

StoredAgent: TypeAlias = TableAgent | BucketAgent | NetworkAgent

AGENT_FILE = "agent.safetensors"  # in a run's folder

STORED_CLASSES: tuple[type[StoredAgent], ...] = (
    TableAgent,
    OrderedTableAgent,
    BucketAgent,
    GuardedBucketAgent,
    NetworkAgent,
    GreedyNetworkAgent,
    RawNetworkAgent,
    RawTanhNetworkAgent,
    PublicNetworkAgent,
)
_KINDS = {kind.KIND: kind for kind in STORED_CLASSES}


def save(
    agent: StoredAgent,
    path: PathLike,
    details: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Store a trained, solved or responding agent. `details` is JSON on how it was made."""
    if not isinstance(agent, STORED_CLASSES):
        raise InputError(f"only agents that Ferbl made can be stored, not {brief(agent)}")
    prepare_new_file(Path(path), overwrite)
    stored = container.Stored(agent.KIND, agent.rules, agent.arrays(), details or {})
    container.write(Path(path), container.AGENT, stored)


def own_rules(path: Path) -> Rules:
    """Return the rules that a stored agent was made for, without reading its arrays."""
    return container.read(path, container.AGENT, with_arrays=False).rules


def open_agent(path: Path, rules: Rules | None) -> StoredAgent:
    """Return the agent in a file, provided that it can play `rules`."""
    if rules is not None:
        check_playable(str(path), own_rules(path), rules)
    stored = container.read(path, container.AGENT)
    if stored.kind not in _KINDS:
        raise InputError(f"{path} holds an agent of the unknown kind {brief(stored.kind)}")
    try:
        with container.damage_reported(path):
            return _KINDS[stored.kind].from_stored(stored)
    except MemoryError as error:
        raise InputError(f"{path} is too large to open: {error}") from None
