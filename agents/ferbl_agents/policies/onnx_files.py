"""ONNX files, whose metadata carries the header of a stored agent."""

import contextlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ferbl_agents.policies import onnx_graph
from ferbl_agents.policies.onnx_graph import MAX_BYTES, metadata_of, parse_model, with_metadata
from ferbl_agents.policies.onnx_network import OUTPUT_KEY, OnnxAgent
from ferbl_agents.storage import container, files, migrations
from ferbl_env.errors import InputError, brief
from ferbl_env.extras import MissingExtraError
from ferbl_env.rules import Rules


class _Outside(NamedTuple):
    """A tensor whose bytes lie in a file beside the model."""

    tensor: Any
    file: Path
    span: slice


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read(path: Path, rules: Rules, output: str | None = None) -> OnnxAgent:
    """Return the agent in a file, and log how its outputs are read. `output` decides that."""
    with _opened(path) as (model, parsed):
        if outside := _outside(parsed, path):
            model = _with_weights(parsed, outside, len(model))
        if output is not None:
            model = with_metadata(model, OUTPUT_KEY, output)
        is_ours = container.HEADER_KEY in metadata_of(parsed)
        agent = OnnxAgent(rules, model, migrations.UNCLEAR_ONNX_OUTPUT if is_ours else None)
    logging.getLogger("ferbl").info("the outputs of %s are read as %s", path, agent.output)
    return agent


def data_files(path: Path) -> list[Path]:
    """Return the files beside a model that hold its weights."""
    with _opened(path) as (_, parsed):
        return sorted({each.file for each in _outside(parsed, path)})


def own_rules(path: Path) -> Rules | None:
    """Return the rules in a file's metadata, which another framework's export does not have."""
    with _opened(path) as (_, parsed):
        text = metadata_of(parsed).get(container.HEADER_KEY)
    if text is None:
        return None
    return container.rules_in(path, container.checked_header(path, container.AGENT, text))


def write(path: Path, stored: container.Stored) -> None:
    """Write an ONNX network as one file, with its weights inside."""
    header = json.dumps(container.header_of(container.AGENT, stored))
    model = with_metadata(stored.arrays["model"].tobytes(), container.HEADER_KEY, header)
    with files.replacing(path) as scratch:
        scratch.write_bytes(model)


def _outside(parsed: Any, path: Path) -> list[_Outside]:
    found = []
    for tensor in onnx_graph.tensors_of(parsed):
        if entries := {entry.key: entry.value for entry in tensor.external_data}:
            file = _beside(path, entries.get("location", ""))
            start, length = entries.get("offset", "0"), entries.get("length")
            if not all(each.isdecimal() and len(each) < 20 for each in (start, length or "0")):
                raise InputError(f"the tensor {brief(tensor.name)} has no valid place in {file}")
            stop = int(start) + int(length) if length else None
            found.append(_Outside(tensor, file, slice(int(start), stop)))
    return found


def _beside(path: Path, location: str) -> Path:
    """A model from a stranger must not be able to read any other file as its weights."""
    name = Path(location).name if isinstance(location, str) and "\0" not in location else None
    if not name or Path(name) != Path(location) or name == "..":
        raise InputError(f"its weights are in {brief(location)}; keep them in the same folder")
    file = path.with_name(name)
    if not file.is_file():
        raise InputError(f"its weights are in {brief(name)}, which is missing from its folder")
    # A download cache links to both files, which then lie together elsewhere.
    if file.resolve().parent not in (path.parent.resolve(), path.resolve().parent):
        raise InputError(f"its weights are in {brief(name)}, which is a link to another folder")
    return file


def _with_weights(parsed: Any, outside: list[_Outside], size: int) -> bytes:
    """Return the model of `size` bytes with its weights inside it."""
    holders = {each.file for each in outside}
    onnx_graph.check_size(size + sum(file.stat().st_size for file in holders))
    contents = {file: files.read_bytes(file, MAX_BYTES) for file in holders}
    for tensor, file, span in outside:
        if (span.stop or span.start) > len(contents[file]):
            raise InputError(f"its weights in {brief(file.name)} are cut off")
        tensor.raw_data = weights = contents[file][span]
        onnx_graph.check_size(size := size + len(weights))  # many tensors can name the same bytes
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return bytes(parsed.SerializeToString())


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[bytes, Any]]:
    """Yield a model as bytes and as parsed, and put its path in any error."""
    model = files.read_bytes(path, MAX_BYTES)
    try:
        yield model, parse_model(model)
    except MissingExtraError:
        raise
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
