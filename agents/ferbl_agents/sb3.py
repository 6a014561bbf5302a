"""A policy that Stable-Baselines3 trained, as a stored agent."""

from typing import Any

from ferbl_agents.policies.networks import Layer, RawNetworkAgent, RawTanhNetworkAgent
from ferbl_agents.policies.stored import save
from ferbl_agents.storage.files import PathLike
from ferbl_env.adapters.common import observation_space
from ferbl_env.errors import InputError, brief
from ferbl_env.extras import extra
from ferbl_env.rules import Rules, as_rules, check_playable

with extra("sb3"):
    import sb3_contrib
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.torch_layers import FlattenExtractor
    from torch import nn

_AGENTS: dict[type, type[RawNetworkAgent]] = {
    nn.Tanh: RawTanhNetworkAgent,
    nn.ReLU: RawNetworkAgent,
}


def export(
    model: Any, path: PathLike, rules: Rules | str | None = None, *, overwrite: bool = False
) -> RawNetworkAgent:
    """Store a MaskablePPO model as an agent that samples from its policy, and return that agent.

    Args:
        model: A model with `MlpPolicy` itself, the default features extractor, any `net_arch`, and
            `Tanh` or `ReLU`. Its observations must not be normalised or otherwise changed.
        path: The file for the agent.
        rules: These are needed only if the model has no environment, as after `MaskablePPO.load`.
        overwrite: Whether to replace the file if it exists.
    """
    if not isinstance(model, sb3_contrib.MaskablePPO):
        raise InputError(f"export takes a MaskablePPO model, not {brief(model)}")
    rules = _rules_of(model, rules)
    _check_observations(model, rules)
    agent = _agent_of(model.policy, rules)
    details = {
        "learner": "MaskablePPO",
        "sb3_contrib": sb3_contrib.__version__,
        "steps": int(model.num_timesteps),
        "seed": None if model.seed is None else int(model.seed),
    }
    save(agent, path, details, overwrite=overwrite)
    return agent


def _rules_of(model: Any, given: Rules | str | None) -> Rules:
    env = model.get_env()
    own = env.get_attr("rules")[0] if env is not None and env.has_attr("rules") else None
    if isinstance(own, Rules):
        check_playable("the model", own, own if given is None else as_rules(given))
        return own
    if given is None:
        raise InputError("the model has no Ferbl environment, so give the rules it was trained on")
    return as_rules(given)


def _check_observations(model: Any, rules: Rules) -> None:
    """Refuse a model that learnt on anything but the observations that an agent is given."""
    normaliser = model.get_vec_normalize_env()
    # A model that was loaded without its VecNormalize keeps only this trace of it.
    if normaliser.norm_obs if normaliser else model._last_original_obs is not None:
        raise InputError(
            "a model trained under VecNormalize can be exported only with that wrapper as its "
            "environment, and with norm_obs=False"
        )
    actions = getattr(model.action_space, "n", None)
    if model.observation_space != observation_space(rules) or actions != rules.num_actions:
        raise InputError(
            f"the model's spaces are not those of {rules}: "
            "it was trained on other rules, or behind a wrapper that changes them"
        )


def _agent_of(policy: Any, rules: Rules) -> RawNetworkAgent:
    # Exact types, since a subclass may compute anything.
    for part, found, known in [
        ("policy", type(policy), [MaskableActorCriticPolicy]),
        ("features extractor", type(policy.pi_features_extractor), [FlattenExtractor]),
        ("activation", policy.activation_fn, list(_AGENTS)),
    ]:
        if found not in known:
            names = " or ".join(each.__name__ for each in known)
            name = getattr(found, "__name__", brief(found))
            raise InputError(f"the {part} {name} cannot be exported, only {names}")
    hidden = list(policy.mlp_extractor.policy_net)
    if list(map(type, hidden)) != [nn.Linear, policy.activation_fn] * (len(hidden) // 2):
        raise InputError("only the layers that net_arch builds can be exported")
    if not all(weights.isfinite().all() for weights in policy.parameters()):
        raise InputError("the model has diverged: some of its weights are not finite")
    layers = [_layer(linear) for linear in (*hidden[::2], policy.action_net)]
    return _AGENTS[policy.activation_fn](rules, layers)


def _layer(linear: nn.Linear) -> Layer:
    weight, bias = (part.detach().cpu().float().numpy() for part in (linear.weight, linear.bias))
    return weight.T.copy(), bias.copy()
