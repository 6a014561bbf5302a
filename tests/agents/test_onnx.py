import pickle

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from commands import ferbl
from ferbl_agents import Mixture, exploit, load, save
from ferbl_agents.onnx import export
from ferbl_agents.policies.networks import RawNetworkAgent
from ferbl_env import InputError, Rules, Tables, observation_layout

RULES = Rules.preset("heads-up", ranks=4, suits=3, max_raise=1)
FLAGS = "--rules heads-up --set ranks=4 --set suits=3 --set max_raise=1"
WIDTH, ACTIONS = observation_layout(RULES).size, RULES.num_actions
SEEN = Tables(RULES, 50, seed=0).reset()[:2]
WEIGHTS = np.random.default_rng(0).normal(size=(WIDTH, ACTIONS)).astype(np.float32)
LINEAR = RawNetworkAgent(RULES, [(WEIGHTS, np.zeros(ACTIONS, np.float32))])


def model(*nodes, weights=WEIGHTS, shape=("batch", WIDTH), **constants):
    """A model from `x` to `y`, as any framework might write it. `h` is x times the weights."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["h" if nodes else "y"]), *nodes],
        "policy",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(a, name) for name, a in {"w": weights, **constants}.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def written(folder, proto):
    (folder / "net.onnx").write_bytes(proto.SerializeToString())
    return folder / "net.onnx"


@pytest.mark.parametrize("nodes", [[], [helper.make_node("Softmax", ["h"], ["y"])]])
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


def with_outside_weights():
    proto = model()
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], "weights.bin")
    return proto


def with_a_branch():
    output = helper.make_tensor_value_info("z", TensorProto.FLOAT, None)
    arm = helper.make_graph([helper.make_node("Identity", ["h"], ["z"])], "arm", [], [output])
    node = helper.make_node("If", ["yes"], ["y"], then_branch=arm, else_branch=arm)
    return model(node, yes=np.array(True))


def with_live_dropout():
    node = helper.make_node("Dropout", ["h", "ratio", "training"], ["y"])
    return model(node, ratio=np.array(0.5, np.float32), training=np.array(True))


def with_a_huge_tensor():
    nodes = [
        helper.make_node("ConstantOfShape", ["size"], ["huge"]),
        helper.make_node("ReduceSum", ["huge"], ["sum"]),
        helper.make_node("Add", ["h", "sum"], ["y"]),
    ]
    return model(*nodes, size=np.array([2**30]))


@pytest.mark.parametrize(
    ("proto", "cause"),
    [
        (model(weights=WEIGHTS[1:], shape=("batch", WIDTH - 1)), rf"needs \[B, {WIDTH}\]"),
        (model(shape=(1, WIDTH)), "for any B"),
        (model(weights=WEIGHTS[:, 1:]), "one for each action"),
        (model(weights=WEIGHTS * np.nan), "neither finite logits"),
        (model(helper.make_node("PyOp", ["h"], ["y"], domain="mine")), "only standard operators"),
        (model(helper.make_node("RandomUniformLike", ["h"], ["y"])), "draws at random"),
        (model(helper.make_node("Nonsense", ["h"], ["y"])), "cannot be loaded"),
        (model(helper.make_node("Softmax", ["h"], ["y"], axis=0)), "rest of the batch"),
        (with_live_dropout(), "from call to call"),
        (with_a_branch(), "uses 'If'"),
        (with_outside_weights(), "in other files"),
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
