"""A torch module, as an agent in the ONNX format."""

import contextlib
import inspect
import logging
import os
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ferbl_agents.policies import onnx_files
from ferbl_agents.policies.onnx_graph import with_metadata
from ferbl_agents.policies.onnx_network import OUTPUT_KEY, OUTPUTS, OnnxAgent
from ferbl_agents.policies.stored import save
from ferbl_agents.storage.files import PathLike
from ferbl_env.core import Batch, make_streams
from ferbl_env.errors import InputError, brief, describe_error, unknown
from ferbl_env.extras import extra
from ferbl_env.rules import Rules, as_rules, check_playable

__all__ = ["agent_of", "export"]

_SAMPLE_ROWS = 7
_UNEXPORTABLE = ("torch.jit.", "torch.ao.nn.quantized.")


def export(
    module: Any,
    path: PathLike,
    rules: Rules | str,
    *,
    overwrite: bool = False,
    output: str | None = None,
) -> OnnxAgent:
    """Store what `agent_of` returns, and return that agent.

    Args:
        module, rules, output: These are as in `agent_of`. The rules are written into the file.
        path: The file, which ends in ".onnx".
        overwrite: Whether to replace the file if it exists.
    """
    agent = agent_of(module, rules, output=output)
    save(agent, path, overwrite=overwrite)
    return agent


def agent_of(module: Any, rules: Rules | str, *, output: str | None = None) -> OnnxAgent:
    """Return an agent that plays as a torch module does now, in evaluation mode.

    Args:
        module: The module, or the path of an ONNX file. It takes observations `[B, D]`, and masks
            `[B, A]` if it needs a second argument. It returns scores `[B, A]`, alone or as the
            first of several results.
        rules: The rules that it plays, or the name of a preset.
        output: It is "logits" or "probabilities". By default trial deals decide: scores that sum to
            one when all actions are legal are probabilities, and any negative one means logits.
            Other scores are refused. The agent's `output` says how they are read.
    """
    rules = as_rules(rules)
    if output not in (None, *OUTPUTS):
        raise unknown("output", output, OUTPUTS)
    if isinstance(module, str | os.PathLike):
        check_playable(str(module), onnx_files.own_rules(Path(module)) or rules, rules)
        return onnx_files.read(Path(module), rules, output)
    model = _model_of(module, rules)
    return OnnxAgent(rules, with_metadata(model, OUTPUT_KEY, output) if output else model)


def _model_of(module: Any, rules: Rules) -> bytes:
    import torch

    with extra("onnx"):
        import onnxscript  # noqa: F401
    if not isinstance(module, torch.nn.Module):
        raise InputError(
            f"only a torch module can be exported, not {brief(module)}; export any other network "
            "to ONNX with its own library, and give that file"
        )
    if any(type(part).__module__.startswith(_UNEXPORTABLE) for part in module.modules()):
        raise InputError(
            "torch cannot export a module that it has scripted or quantised; give the module as "
            "it was before, or quantise its ONNX file with onnxruntime.quantization"
        )
    module, tables = _unwrapped(module), Batch.start(rules, make_streams(0, _SAMPLE_ROWS))
    device = next(module.parameters(), torch.empty(0)).device
    observations, masks = (torch.from_numpy(a).to(device) for a in tables.observe(tables.rows))
    with _exportable(module):
        return _exported(module, _arguments(module, observations, masks, rules))


def _unwrapped(module: Any) -> Any:
    """Return the module inside DataParallel or torch.compile, which only add speed."""
    from torch.nn import parallel

    if isinstance(module, parallel.DataParallel | parallel.DistributedDataParallel):
        return _unwrapped(module.module)
    return _unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


@contextlib.contextmanager
def _exportable(module: Any) -> Iterator[None]:
    """Set torch and the module itself up for a while, since many modules cannot be copied."""
    import torch

    distribution, log = torch.distributions.Distribution, logging.getLogger("torch.onnx")
    with contextlib.ExitStack() as undo:
        for part in module.modules():
            undo.callback(setattr, part, "training", part.training)
        undo.callback(distribution.set_default_validate_args, distribution._validate_args)
        undo.callback(log.setLevel, log.level)
        module.eval()
        distribution.set_default_validate_args(False)  # those checks cannot be exported
        log.setLevel(logging.ERROR)
        with torch.compiler.set_stance("force_eager"):  # so that no wrapped part compiles
            yield


def _arguments(module: Any, observations: Any, masks: Any, rules: Rules) -> tuple[Any, ...]:
    """Return the observations, and the masks too if the module cannot do without them."""
    parameters = inspect.signature(module.forward).parameters.values()
    needed = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    calls: list[tuple[Any, ...]] = [(observations, masks) if needed > 1 else (observations,)]
    if needed < 2 and any(each.kind is each.VAR_POSITIONAL for each in parameters):
        # *args hides what it needs. A Keras model takes its two inputs as a list.
        calls += [(observations, masks), ([observations, masks],)]
    errors = []
    for arguments in calls:
        try:
            module(*arguments)
        except Exception as error:
            errors.append(error)
        else:
            return arguments
    raise InputError(
        f"on the {observations.shape[1]} inputs of {rules}, the module raised "
        f"{_in_one_line(errors[0])}"
    ) from errors[0]


def _exported(module: Any, inputs: tuple[Any, ...]) -> bytes:
    import torch

    batch, shapes = torch.export.Dim("batch"), torch.export.ShapesCollection()
    for tensor in inputs[0] if isinstance(inputs[0], list) else inputs:
        shapes[tensor] = {0: batch}
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                inputs,
                dynamo=True,
                verbose=False,
                dynamic_shapes=shapes.dynamic_shapes(module, inputs),
            )
    except torch.onnx.OnnxExporterError as error:
        cause = _in_one_line(error.__cause__ or error)
        raise InputError(f"torch cannot export the module: {cause}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # torch notes the paths of the user's source files there
        node.ClearField("metadata_props")
    return bytes(model.SerializeToString())


def _in_one_line(error: BaseException) -> str:
    return textwrap.shorten(describe_error(error), 300)
