"""A network in the ONNX format as an agent. The graph is checked before anything in it runs."""

import functools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ferbl_agents.policies.networks import masked_softmax
from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import Batch, make_streams
from ferbl_env.errors import InputError, brief
from ferbl_env.extras import extra
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

MAX_BYTES = 200_000_000  # of the file
MAX_NODES = 10_000
MAX_WORKING_BYTES = 2**31  # of all the networks of a process, while they run

_CHUNK = 2048  # rows whose activations stay in the processor's cache
_TRIAL_TABLES = 64
_ROUNDING = 1e-3  # of a probability, in batches of different sizes
_MASK_TYPES = {"tensor(bool)": np.bool_, "tensor(float)": np.float32}
_NOT_FUNCTIONS = ("Random", "Multinomial", "Bernoulli")


class OnnxAgent:
    """Plays a graph from observations [B, D], and perhaps masks [B, A], to scores [B, A].

    The scores are logits, unless on trial deals they are already probabilities. Either way, only
    the legal actions count.
    """

    KIND = "onnx network"

    def __init__(self, rules: Rules, model: bytes) -> None:
        self.rules, self.model = rules, model
        _check_graph(parse_model(model))
        self._session = _start_session(model)
        self._inputs = self._session.get_inputs()
        self._check_inputs()
        trial = Batch.start(rules, make_streams(0, _TRIAL_TABLES))
        scores = self._scores(*trial.observe(trial.rows))
        self._gives_logits = (scores < 0).any() or not np.allclose(scores.sum(axis=1), 1, 0, 1e-2)
        self._check_answers(*trial.observe(trial.rows))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.model)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        scores = np.empty(masks.shape)
        for start in range(0, len(masks), _CHUNK):
            rows = slice(start, start + _CHUNK)
            scores[rows] = self._scores(observations[rows], masks[rows])
        with np.errstate(all="ignore"):
            if not self._gives_logits:  # the floor leaves a choice where no legal action has any
                scores = np.log(np.where(scores == 0, 1e-300, scores))
            answers = masked_softmax(scores, masks)
        if np.isnan(answers).any():
            raise InputError("the network's outputs are neither finite logits nor probabilities")
        return answers

    def arrays(self) -> dict[str, Array]:
        return {"model": np.frombuffer(self.model, np.uint8)}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        return cls(stored.rules, stored.array("model", (None,), "u").tobytes())

    def _check_inputs(self) -> None:
        types = [each.type for each in self._inputs]
        if types not in (["tensor(float)"], *(["tensor(float)", mask] for mask in _MASK_TYPES)):
            raise InputError(
                "the network must take float32 observations, and perhaps masks after them, "
                f"not {brief(types)}"
            )
        widths = observation_layout(self.rules).size, self.rules.num_actions
        for each, width in zip(self._inputs, widths, strict=False):
            fixed = [size if isinstance(size, int) else None for size in each.shape]
            if fixed not in ([None, width], [None, None]):
                raise InputError(
                    f"the network's input {brief(each.name)} has the shape {brief(each.shape)}, "
                    f"but {self.rules} needs [B, {width}] for any B"
                )

    def _check_answers(self, observations: Floats, masks: Bools) -> None:
        """Exact figures hold only if an answer depends on nothing but its own observation."""
        together = self.probabilities(observations, masks)
        alone = [
            self.probabilities(seen[None], mask[None])[0]
            for seen, mask in zip(observations, masks, strict=True)
        ]
        if np.abs(together - alone).max() > _ROUNDING:
            raise InputError(
                "the network's answer to an observation changes from call to call, or with the "
                "rest of the batch; turn off its dropout and its batch statistics"
            )

    def _scores(self, observations: Floats, masks: Bools) -> Array:
        feed = {self._inputs[0].name: observations}
        feed |= {each.name: masks.astype(_MASK_TYPES[each.type]) for each in self._inputs[1:]}
        try:
            scores = np.asarray(self._session.run(None, feed)[0])
        except Exception as error:  # the runtime's errors share no other base class
            raise InputError(f"the network cannot run: {_last_words(error)}") from None
        if scores.shape != masks.shape or scores.dtype.kind != "f":
            raise InputError(
                f"the network's first output is {scores.dtype} {list(scores.shape)}, "
                f"but {self.rules} needs floats {list(masks.shape)}, one for each action"
            )
        return scores


def parse_model(model: bytes) -> Any:
    """Return the `onnx.ModelProto` in some bytes. No other file is read."""
    with extra("onnx"):
        import onnx
        from google.protobuf.message import DecodeError
    if len(model) > MAX_BYTES:
        raise InputError(f"the network is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        parsed = onnx.load_model_from_string(model)
    except DecodeError:
        parsed = None
    if parsed is None or not parsed.graph.output:
        raise InputError("it is cut off, or is not an ONNX model")
    return parsed


def _check_graph(model: Any) -> None:
    """Allow only standard operators that end, and whose answer is always the same."""
    if len(model.graph.node) > MAX_NODES:
        raise InputError(f"the network has more than {MAX_NODES:,} nodes")
    if model.functions:
        raise InputError("the network defines functions; inline them with onnx.inliner")
    for node in model.graph.node:
        is_nested = any(each.HasField("g") or each.graphs for each in node.attribute)
        if (
            is_nested
            or node.domain not in ("", "ai.onnx")
            or node.op_type.startswith(_NOT_FUNCTIONS)
        ):
            raise InputError(
                f"the network uses {brief(node.op_type)}; only standard operators may run, "
                "and none that loops, branches or draws at random"
            )
    for tensor in _tensors(model.graph):
        if tensor.external_data or tensor.data_location:
            raise InputError("the network keeps weights in other files; save it as one file")
        if math.prod(tensor.dims) > MAX_BYTES:
            raise InputError(f"the network has a tensor of more than {MAX_BYTES:,} numbers")


def _tensors(graph: Any) -> Iterator[Any]:
    attributes = [each for node in graph.node for each in node.attribute]
    sparse = [*graph.sparse_initializer]
    yield from graph.initializer
    for each in attributes:
        sparse += [each.sparse_tensor, *each.sparse_tensors]
        yield from (each.t, *each.tensors)
    for each in sparse:
        if math.prod(each.dims) > MAX_BYTES:
            raise InputError(f"the network has a tensor of more than {MAX_BYTES:,} numbers")
        yield from (each.values, each.indices)


def _start_session(model: bytes) -> Any:
    runtime = _runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.use_env_allocators", "1")
    try:
        # Folding constants would take memory outside the limit.
        return runtime.InferenceSession(
            model, options, ["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"]
        )
    except Exception as error:  # as above
        raise InputError(f"the network cannot be loaded: {_last_words(error)}") from None


@functools.cache
def _runtime() -> Any:
    with extra("onnx"):
        import onnxruntime as runtime
    place = runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT
    arena = runtime.OrtArenaCfg({"max_mem": MAX_WORKING_BYTES})
    runtime.create_and_register_allocator(runtime.OrtMemoryInfo("Cpu", *place), arena)
    return runtime


def _last_words(error: Exception) -> str:
    """The runtime's messages end with their cause."""
    return " ".join(str(error).split())[-200:]
