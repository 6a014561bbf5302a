"""A network in the ONNX format as an agent, whichever framework wrote it."""

import contextlib
import functools
from typing import Any, Self

import numpy as np

from ferbl_agents.policies import onnx_graph
from ferbl_agents.policies.networks import masked_softmax
from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.storage import migrations
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import Batch, make_streams
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.extras import extra
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

LOGITS, PROBABILITIES = OUTPUTS = ("logits", "probabilities")
OUTPUT_KEY = "ferbl.output"  # the entry of a model's metadata that says which it gives
MAX_WORKING_BYTES = 2**31  # of all the networks of a process, while they run

_TRIAL_TABLES = 64
_ROUNDING = 1e-3  # of a probability, in batches of different sizes or in 16 bits
_SUM_ROUNDING = 0.02  # of a row of probabilities in 8 bits
_BELOW_ZERO = -1e-6  # the runtime's sigmoid can round to a little less than zero
_NOISE = 100.0

_CHUNK = 2048  # rows whose activations stay in the processor's cache
_MAX_FIXED_ROWS = 2**16
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_INPUT_TYPES = {
    **{f"tensor({name})": np.dtype(name) for name in ("bool", "float16", *_INTEGERS)},
    "tensor(float)": np.dtype(np.float32),
    "tensor(double)": np.dtype(np.float64),
}
_BY_CLASS = "seq(map(int64,tensor(float)))"  # how scikit-learn's classifiers give probabilities
_SCORE_TYPES = ("tensor(float)", "tensor(float16)", "tensor(double)", _BY_CLASS)


class OnnxAgent:
    """Plays a graph from observations [B, D], and perhaps masks [B, A], to scores [B, A].

    `output` says whether the scores are logits or probabilities. The model's metadata may state
    it, and otherwise trial deals show it. If they cannot, it is `if_unclear`, or the model is
    refused. Either way, only the legal actions count.
    """

    KIND = "onnx network"

    def __init__(self, rules: Rules, model: bytes, if_unclear: str | None = None) -> None:
        self.rules, self.model = rules, model
        onnx_graph.check_graph(parsed := onnx_graph.parse_model(model))
        # This operator takes its scale from the whole batch, so the rows would affect each other.
        row_by_row = any(node.op_type == "DynamicQuantizeLinear" for node in parsed.graph.node)
        self._session = _Session(rules, model, row_by_row)
        tables = Batch.start(rules, make_streams(0, _TRIAL_TABLES))
        trial = tables.observe(tables.rows)
        stated = onnx_graph.metadata_of(parsed).get(OUTPUT_KEY)
        self.output = _checked(stated or _shown_output(self._session, *trial) or if_unclear)
        self._check_answers(*trial)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.model, self.output)

    def __repr__(self) -> str:
        return f"<an ONNX network for {self.rules}, whose outputs are read as {self.output}>"

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        scores = self._session.scores(observations, masks)
        with np.errstate(all="ignore"):
            if self.output == PROBABILITIES:
                # The floor leaves a choice where no legal action has any chance.
                scores = np.log(np.where((scores <= 0) & (scores > -_ROUNDING), 1e-300, scores))
            answers = masked_softmax(scores, masks)
        if np.isnan(answers).any():
            raise InputError(
                f"the network's outputs are read as {self.output}, but some are not finite"
                + ", or are negative" * (self.output == PROBABILITIES)
            )
        return answers

    def arrays(self) -> dict[str, Array]:
        return {"model": np.frombuffer(self.model, np.uint8)}

    def stated_model(self) -> bytes:
        """Return the model as it is stored, with its `output` in its metadata."""
        return onnx_graph.with_metadata(self.model, OUTPUT_KEY, self.output)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        model = stored.array("model", (None,), "u").tobytes()
        return cls(stored.rules, model, migrations.UNCLEAR_ONNX_OUTPUT)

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


def _checked(output: str | None) -> str:
    if output is None:
        raise InputError(
            "the network's outputs are never negative and do not sum to one, so they could be "
            "logits or probabilities; say which with output= in ferbl_agents.onnx.export or "
            f"agent_of, or in the model's metadata entry '{OUTPUT_KEY}'"
        )
    if output not in OUTPUTS:
        raise unknown("output", output, OUTPUTS)
    return output


def _shown_output(session: "_Session", observations: Floats, masks: Bools) -> str | None:
    """Return what a network gives, if its scores show it.

    Probabilities sum to one, at least where the mask hides no action. Logits can be negative.
    Whatever is neither, such as a sigmoid or a positive regret, would play wrongly as a guess.
    """
    everything = np.ones_like(masks)
    masked, unmasked = (session.scores(observations, each) for each in (masks, everything))
    if _are_probabilities(masked) or _are_probabilities(unmasked):
        return PROBABILITIES
    scores = np.vstack([masked, unmasked])
    if not (scores < _BELOW_ZERO).any():
        # Logits may happen to be positive in real deals, but hardly on loud noise as well.
        noise = np.random.default_rng(0).normal(0, _NOISE, observations.shape).astype(np.float32)
        with contextlib.suppress(InputError):  # a network may look its inputs up in a table
            scores = np.vstack([scores, session.scores(noise, everything)])
    is_even = (scores == scores[:, :1]).all() or np.isnan(masked).all()
    is_constant = (scores == scores[0]).all()
    if (scores < _BELOW_ZERO).any() or is_even or (is_constant and scores.max() > 1):
        return LOGITS
    return None


def _are_probabilities(scores: Floats) -> bool:
    return bool(scores.min() > -_ROUNDING) and np.allclose(scores.sum(axis=1), 1, 0, _SUM_ROUNDING)


class _Session:
    """Gives a model's scores [B, A] for any number of decisions.

    With `row_by_row`, the model sees one decision at a time.
    """

    def __init__(self, rules: Rules, model: bytes, row_by_row: bool) -> None:
        self._rules, self._session = rules, _start(model)
        self._inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._fixed_rows = self._check_inputs()
        self._chunk = self._fixed_rows or (1 if row_by_row else _CHUNK)
        # A classifier gives its label before its probabilities.
        self._output = next((each for each in outputs if each.type in _SCORE_TYPES), None)

    def scores(self, observations: Floats, masks: Bools) -> Floats:
        scores = np.empty(masks.shape)
        given = [
            array.astype(_INPUT_TYPES[each.type], copy=False)
            for each, array in zip(self._inputs, (observations, masks), strict=False)
        ]
        for start in range(0, len(masks), self._chunk):
            rows = slice(start, start + self._chunk)
            parts, count = [array[rows] for array in given], len(masks[rows])
            if count < self._fixed_rows:
                parts = [np.resize(part, (self._fixed_rows, part.shape[1])) for part in parts]
            scores[rows] = self._run(parts)[:count]
        return scores

    def _check_inputs(self) -> int:
        """Return the number of rows that the model was exported for, or 0 if it takes any."""
        types = [each.type for each in self._inputs]
        is_known = len(types) in (1, 2) and all(each in _INPUT_TYPES for each in types)
        if not is_known or _INPUT_TYPES[types[0]].kind != "f":
            raise InputError(
                "the network must take observations as floats, and perhaps masks after them, "
                f"not {brief(types)}"
            )
        widths, fixed_rows = (observation_layout(self._rules).size, self._rules.num_actions), 0
        for each, width in zip(self._inputs, widths, strict=False):
            sizes = [size if isinstance(size, int) else 0 for size in each.shape]
            if len(sizes) != 2 or sizes[0] > _MAX_FIXED_ROWS or sizes[1] not in (0, width):
                raise InputError(
                    f"the network's input {brief(each.name)} has the shape {brief(each.shape)}, "
                    f"but {self._rules} needs [B, {width}]"
                )
            fixed_rows = max(fixed_rows, sizes[0])
        return fixed_rows

    def _run(self, arrays: list[Array]) -> Array:
        if self._output is None:
            raise InputError(
                "the network has no output of floats; give it one with a logit or a probability "
                "for each action, or number a classifier's classes as the actions are"
            )
        feed = {each.name: array for each, array in zip(self._inputs, arrays, strict=True)}
        try:
            (answer,) = self._session.run([self._output.name], feed)
        except Exception as error:  # the runtime's errors share no other base class
            raise InputError(f"the network cannot run: {_last_words(error)}") from None
        scores: Array = self._by_action(answer) if self._output.type == _BY_CLASS else answer
        if scores.shape != (shape := (len(arrays[0]), self._rules.num_actions)):
            raise InputError(
                f"the network's output {brief(self._output.name)} has the shape "
                f"{list(scores.shape)}, but {self._rules} needs {list(shape)}, one for each "
                "action; a classifier that lacks some actions needs its ZipMap, to name the rest"
            )
        return scores

    def _by_action(self, rows: list[dict[int, float]]) -> Array:
        """A classifier knows only the actions that were among its examples."""
        actions = range(self._rules.num_actions)
        if strangers := rows and rows[0].keys() - actions:
            raise InputError(f"the classifier's class {min(strangers)} is no action")
        return np.array([[row.get(action, 0) for action in actions] for row in rows], np.float32)


def _start(model: bytes) -> Any:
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
