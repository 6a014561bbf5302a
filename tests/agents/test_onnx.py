import json
import logging
import pickle
import shutil

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from commands import ferbl
from ferbl_agents import Mixture, exploit, load, save
from ferbl_agents.onnx import agent_of, export
from ferbl_agents.policies import onnx_graph
from ferbl_agents.policies.networks import RawNetworkAgent
from ferbl_agents.policies.stored import files_of
from ferbl_env import InputError, Rules, Tables, observation_layout, random_actions

RULES = Rules.preset("heads-up", ranks=4, suits=3, max_raise=1)
FLAGS = "--rules heads-up --set ranks=4 --set suits=3 --set max_raise=1"
WIDTH, ACTIONS = observation_layout(RULES).size, RULES.num_actions
_TABLES = Tables(RULES, 50, seed=0)
SEEN = _TABLES.step(random_actions(_TABLES.reset().mask, np.random.default_rng(0)))[:2]
WEIGHTS = np.random.default_rng(0).normal(size=(WIDTH, ACTIONS)).astype(np.float32)
LINEAR = RawNetworkAgent(RULES, [(WEIGHTS, np.zeros(ACTIONS, np.float32))])


node = helper.make_node


def model(*nodes, weights=WEIGHTS, shape=("batch", WIDTH), mask=None, **constants):
    """A model from `x` to `y`, as any framework might write it. `h` is x times the weights.

    With the type of a `mask`, it takes one too, which `m` holds as floats.
    """
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
    if mask:
        inputs.append(helper.make_tensor_value_info("mask", mask, ("batch", ACTIONS)))
        nodes = (node("Cast", ["mask"], ["m"], to=TensorProto.FLOAT), *nodes)
    graph = helper.make_graph(
        [node("MatMul", ["x", "w"], ["h" if nodes else "y"]), *nodes],
        "policy",
        inputs,
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(a, name) for name, a in {"w": weights, **constants}.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def written(folder, proto):
    (folder / "net.onnx").write_bytes(proto.SerializeToString())
    return folder / "net.onnx"


@pytest.mark.parametrize("nodes", [[], [node("Softmax", ["h"], ["y"])]])
def test_logits_and_probabilities_play_as_the_same_network_does_in_numpy(nodes, tmp_path):
    file = written(tmp_path, model(*nodes))
    found = ferbl(f"exploit {file} {FLAGS} --json").json
    assert found["exact"]
    assert found["nash_conv"] == pytest.approx(exploit(LINEAR).nash_conv, abs=1e-5)


def test_saving_gives_a_file_its_rules_and_the_agent_travels(tmp_path):
    agent = load(written(tmp_path, model()), RULES)
    for name, stored in [
        ("ruled.ONNX", agent),
        ("plain.safetensors", agent),
        ("mixed.safetensors", Mixture([agent], [1])),
    ]:
        save(stored, tmp_path / name)
        opened = pickle.loads(pickle.dumps(load(tmp_path / name)))
        assert opened.rules == RULES
        assert opened.probabilities(*SEEN) == pytest.approx(LINEAR.probabilities(*SEEN), abs=1e-5)
    with pytest.raises(InputError, match="made for ante=1, but these rules have ante=2"):
        load(tmp_path / "ruled.ONNX", RULES.replace(ante=2))
    with pytest.raises(InputError, match="only an ONNX network"):
        save(LINEAR, tmp_path / "linear.onnx")


def test_a_torch_module_is_exported_with_its_masks_and_without_its_dropout(tmp_path):
    class ActorCritic(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = nn.Sequential(nn.Linear(WIDTH, 8), nn.GELU(), nn.Dropout(), nn.LayerNorm(8))
            self.head = nn.Linear(8, ACTIONS)

        def forward(self, observations, masks):
            signal = self.body(observations)
            return self.head(signal).masked_fill(~masks, -torch.inf), signal.sum(dim=1)

    module, file = ActorCritic(), tmp_path / "actor.onnx"
    export(module, file, RULES)
    assert module.training
    expected = module.eval()(*map(torch.from_numpy, SEEN))[0].softmax(dim=1).detach().numpy()
    assert load(file).probabilities(*SEEN) == pytest.approx(expected, abs=1e-5)
    assert __file__.encode() not in file.read_bytes()
    assert ferbl(f"tournament {file} random --episodes 200 --json").json["rules"]["ranks"] == 4
    with pytest.raises(InputError, match=rf"on the {WIDTH} inputs .* cannot be multiplied"):
        export(nn.Linear(5, ACTIONS), tmp_path / "narrow.onnx", RULES)


def with_outside_weights(location="weights.bin", **place):
    proto = model()
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], location, **place)
    proto.graph.initializer[0].ClearField("raw_data")
    return proto


def with_a_branch():
    output = helper.make_tensor_value_info("z", TensorProto.FLOAT, None)
    arm = helper.make_graph([node("Identity", ["h"], ["z"])], "arm", [], [output])
    return model(node("If", ["yes"], ["y"], then_branch=arm, else_branch=arm), yes=np.array(True))


def with_live_dropout():
    dropout = node("Dropout", ["h", "ratio", "training"], ["y"])
    return model(dropout, ratio=np.array(0.5, np.float32), training=np.array(True))


def with_a_huge_tensor():
    nodes = [
        node("ConstantOfShape", ["size"], ["huge"]),
        node("ReduceSum", ["huge"], ["sum"]),
        node("Add", ["h", "sum"], ["y"]),
    ]
    return model(*nodes, size=np.array([2**30]))


@pytest.mark.parametrize(
    ("proto", "cause"),
    [
        (model(weights=WEIGHTS[1:], shape=("batch", WIDTH - 1)), rf"needs \[B, {WIDTH}\]"),
        (model(weights=WEIGHTS[:, 1:]), "one for each action"),
        (model(weights=WEIGHTS * np.nan), "read as logits, but some are not finite"),
        (model(node("PyOp", ["h"], ["y"], domain="mine")), "only standard operators"),
        (model(node("RandomUniformLike", ["h"], ["y"])), "draws at random"),
        (model(node("Nonsense", ["h"], ["y"])), "cannot be loaded"),
        (model(node("LogSoftmax", ["h"], ["y"], axis=0)), "rest of the batch"),
        (with_live_dropout(), "from call to call"),
        (with_a_branch(), "uses 'If'"),
        (with_outside_weights(), "'weights.bin', which is missing"),
        (with_a_huge_tensor(), "cannot run.* memory"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_network_is_refused_when_it_is_loaded(proto, cause, tmp_path):
    with pytest.raises(InputError, match=rf"net\.onnx: .*{cause}") as caught:
        load(written(tmp_path, proto), RULES)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("content", [b"", b"text", model().SerializeToString()[:99]], ids=len)
def test_a_file_that_is_no_model_is_refused(content, tmp_path):
    (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(InputError, match="is cut off, or is not an ONNX model"):
        load(tmp_path / "net.onnx")


def assert_plays_as_linear(agent, tolerance=1e-5):
    assert agent.probabilities(*SEEN) == pytest.approx(LINEAR.probabilities(*SEEN), abs=tolerance)


def masked(operator, mask=TensorProto.BOOL):
    return model(node(operator, ["h"], ["p"]), node("Mul", ["p", "m"], ["y"]), mask=mask)


@pytest.mark.parametrize("mask", ["BOOL", "INT8", "UINT8", "INT64", "FLOAT", "DOUBLE"])
def test_a_softmax_times_the_mask_plays_its_probabilities(mask, tmp_path):
    agent = load(written(tmp_path, masked("Softmax", getattr(TensorProto, mask))), RULES)
    assert agent.output == "probabilities"
    assert_plays_as_linear(agent)


def constant(*scores):
    return model(node("Add", ["h", "b"], ["y"]), weights=0 * WEIGHTS, b=np.float32(scores))


@pytest.mark.parametrize(
    "proto",
    [
        masked("Identity"),
        masked("LogSoftmax"),
        constant(0, 0, 0),
        constant(0, 5, 0),
        constant(-1, 0, 1),
        model(node("Add", ["h", "b"], ["y"]), b=np.float32(50)),
        model(node("Add", ["h", "b"], ["y"]), weights=WEIGHTS / 100, b=np.float32(0.5)),
    ],
)
def test_logits_are_told_even_if_real_deals_make_none_negative(proto, tmp_path):
    assert load(written(tmp_path, proto), RULES).output == "logits"


@pytest.mark.parametrize(
    "proto",
    [masked("Exp"), masked("Sigmoid"), model(node("Relu", ["h"], ["y"])), constant(0.1, 0.3, 0.1)],
)
def test_what_could_be_either_is_refused(proto, tmp_path):
    with pytest.raises(InputError, match="could be logits or probabilities; say which"):
        load(written(tmp_path, proto), RULES)


def test_a_reading_can_be_stated_and_is_shown_and_stored(tmp_path, monkeypatch):
    file = written(tmp_path, masked("Exp"))
    agent = export(file, tmp_path / "stated.onnx", RULES, output="probabilities")
    save(Mixture([agent], [1]), tmp_path / "mixed.safetensors")
    assert_plays_as_linear(load(tmp_path / "mixed.safetensors"))
    assert "read as probabilities" in repr(agent)
    monkeypatch.setattr(logging.getLogger("ferbl"), "disabled", False)
    shown = ferbl(f"tournament {tmp_path}/stated.onnx call --episodes 2 --pilot-deals 0").err
    assert shown.count("stated.onnx are read as probabilities") == 1
    assert agent_of(tmp_path / "stated.onnx", RULES, output="logits").output == "logits"
    with pytest.raises(InputError, match="did you mean 'logits'"):
        agent_of(file, RULES, output="logit")

    save(load(written(tmp_path, masked("Softmax")), RULES), tmp_path / "told.onnx")
    stored = onnx_graph.metadata_of(onnx.load(tmp_path / "told.onnx"))
    assert (stored["ferbl.output"], json.loads(stored["ferbl"])["version"]) == ("probabilities", 3)


def test_a_module_that_makes_a_distribution_plays(monkeypatch):
    class Actor(nn.Linear):
        def forward(self, observations):
            return torch.distributions.Categorical(logits=super().forward(observations)).probs

    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", True)  # as at import
    rules = Rules.preset("heads-up")
    actor = Actor(observation_layout(rules).size, rules.num_actions)
    assert agent_of(actor, rules).output == "probabilities"


def test_weights_in_a_file_beside_the_model_play_and_count(tmp_path, monkeypatch):
    file, data = written(tmp_path, with_outside_weights(offset=4)), tmp_path / "weights.bin"
    data.write_bytes(bytes(4) + WEIGHTS.tobytes())
    assert_plays_as_linear(agent := load(file, RULES))
    assert files_of(file) == [file, data]
    save(agent, tmp_path / "whole" / "net.onnx")
    assert_plays_as_linear(load(tmp_path / "whole" / "net.onnx"))
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", WEIGHTS.nbytes)
    with pytest.raises(InputError, match="larger than the limit"):
        load(file, RULES)


@pytest.mark.parametrize(
    ("location", "place", "cause"),
    [
        ("../weights.bin", {}, "keep them in the same folder"),
        ("{}/weights.bin", {}, "keep them in the same folder"),
        ("link.bin", {}, "a link to another folder"),
        ("own.bin", {"length": WEIGHTS.nbytes + 1}, "cut off"),
        ("own.bin", {"offset": -4}, "no valid place"),
    ],
)
def test_weights_are_read_from_nowhere_else(location, place, cause, tmp_path):
    (tmp_path / "weights.bin").write_bytes(WEIGHTS.tobytes())
    (folder := tmp_path / "entry").mkdir()
    (folder / "link.bin").symlink_to(tmp_path / "weights.bin")
    shutil.copy(tmp_path / "weights.bin", folder / "own.bin")
    with pytest.raises(InputError, match=cause):
        load(written(folder, with_outside_weights(location.format(tmp_path), **place)), RULES)


def linear_module():
    module = nn.Linear(WIDTH, ACTIONS, bias=False)
    module.weight.data = torch.from_numpy(WEIGHTS.T.copy())
    return module


@pytest.mark.filterwarnings("ignore")
def test_torchs_own_export_plays_with_its_fixed_batch_and_its_data_file(tmp_path):
    file, example = tmp_path / "a.onnx", torch.zeros(3, WIDTH)
    torch.onnx.export(linear_module().eval(), (example,), file, dynamo=True, verbose=False)
    assert [each.name for each in files_of(file)] == ["a.onnx", "a.onnx.data"]
    assert_plays_as_linear(load(file, RULES))


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = linear_module()
        # What training leaves behind, as in the distribution of a Stable-Baselines3 policy.
        self.kept = [self.linear(torch.zeros(WIDTH))]

    def forward(self, observations, masks):
        return self.linear(observations).softmax(dim=1) * masks


class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, *args, **kwargs):
        return self.inner(*args, **kwargs)


class WithKeywords(Wrapper):
    def forward(self, x, **kwargs):
        return self.inner(x)


@pytest.mark.parametrize(
    "build",
    [
        lambda: torch.compile(nn.DataParallel(Wrapper(Masked()))),
        pytest.param(
            lambda: WithKeywords(torch.compile(linear_module())),
            marks=pytest.mark.skipif(
                torch.__version__ < "2.7", reason="torch 2.6 cannot export a compiled part"
            ),
        ),
    ],
)
def test_a_wrapped_module_plays(build):
    assert_plays_as_linear(agent_of(build(), RULES))


@pytest.mark.parametrize("classes", [[0, 1, 2], [1, 2], [1, 7]])
def test_a_classifier_plays_the_actions_that_are_its_classes(classes, tmp_path):
    """The graph is the one that skl2onnx writes for a logistic regression."""
    columns = [each % ACTIONS for each in classes]
    proto = model()
    del proto.graph.node[:], proto.graph.output[:]
    classifier = node(
        "LinearClassifier",
        ["x"],
        ["label", "p"],
        domain="ai.onnx.ml",
        classlabels_ints=classes,
        coefficients=WEIGHTS.T[columns].ravel().tolist(),
        intercepts=[0.0] * len(classes),
        post_transform="SOFTMAX",
    )
    by_class = node("ZipMap", ["p"], ["y"], domain="ai.onnx.ml", classlabels_int64s=classes)
    proto.graph.node.extend([classifier, by_class])
    proto.graph.output.extend(map(helper.make_empty_tensor_value_info, ["label", "y"]))
    if 7 in classes:
        with pytest.raises(InputError, match="class 7 is no action"):
            load(written(tmp_path, proto), RULES)
        return
    observations, masks = SEEN
    expected = LINEAR.probabilities(observations, masks & np.isin(range(ACTIONS), classes))
    found = load(written(tmp_path, proto), RULES).probabilities(*SEEN)
    assert found == pytest.approx(expected, abs=1e-5)


def test_a_network_quantised_to_int8_answers_each_decision_as_if_alone(tmp_path):
    nodes = [
        node("DynamicQuantizeLinear", ["h"], ["q", "scale", "zero"]),
        node("DequantizeLinear", ["q", "scale", "zero"], ["y"]),
    ]
    agent = load(written(tmp_path, model(*nodes)), RULES)
    assert_plays_as_linear(agent, tolerance=0.02)
    halves = agent.probabilities(*(each[:25] for each in SEEN))
    np.testing.assert_array_equal(halves, agent.probabilities(*SEEN)[:25])
