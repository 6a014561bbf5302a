"""The vector environment as Stable-Baselines3 takes it."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ferbl_env.adapters.opponents import Opponents
from ferbl_env.adapters.vector import FerblVectorEnv
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.extras import extra
from ferbl_env.rules import Rules

with extra("sb3"):
    from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

Infos = list[dict[str, Any]]

_METHODS = ("action_masks", "render")  # those that answer for each table


class FerblVecEnv(VecEnv):  # type: ignore[misc]
    """Presents `FerblVectorEnv` as a `VecEnv` of Stable-Baselines3.

    A table restarts in the step that ends its episode, and no episode is truncated. The info of
    that step has `terminal_observation`, and its `seat` and `illegal` are of the ended episode.

    Args:
        num_envs: The number of tables, `B`.
        rules, opponents, seat, strict, render_mode: These are as in `FerblEnv`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | str = "czech",
        opponents: Opponents = None,
        seat: int | None = None,
        strict: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self._tables = tables = FerblVectorEnv(
            num_envs,
            rules,
            opponents,
            seat,
            strict,
            render_mode,
            autoreset_mode=AutoresetMode.SAME_STEP,
        )
        self.rules = tables.rules
        self._actions: Any = None
        super().__init__(
            tables.num_envs, tables.single_observation_space, tables.single_action_space
        )

    def reset(self) -> Floats:
        """Start a new episode at every table. The number given to `seed` serves them all."""
        observations, infos = self._tables.reset(seed=self._seeds[0])
        self._reset_seeds()
        self.reset_infos = _by_table(infos)
        return observations

    def step_async(self, actions: Ints) -> None:
        """Keep `actions` `[B]` for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Floats, Floats, Bools, Infos]:
        """Play the kept actions, and return observations, rewards in visos, ends and infos."""
        observations, rewards, dones, _, batched = self._tables.step(self._actions)
        infos = _by_table(batched)
        if dones.any():
            last, fresh, ending = batched["final_obs"], infos, batched["final_info"]
            infos = _by_table(ending)
            for row in np.flatnonzero(dones).tolist():
                infos[row] |= {"terminal_observation": last[row], "TimeLimit.truncated": False}
                self.reset_infos[row] = fresh[row]
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Bools:
        """Return the legal actions [num_envs, A] for the observations last given."""
        return self._tables.action_masks()

    def render(self, mode: str | None = None) -> Any:
        """Return every table as text if `mode` is "ansi", and otherwise do as any `VecEnv` does."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self._tables.render())
        return super().render(mode)

    def get_images(self) -> list[Any]:
        """Return what `render_mode` draws of each table."""
        return list(self._tables.render())

    def close(self) -> None:
        """Do nothing, since nothing is held open."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return the batch's attribute `attr_name`, once for each table in `indices`."""
        owner = self if attr_name in ("observation_space", "action_space") else self._tables
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse to set `attr_name` to `value` for any `indices`, since the tables are a batch."""
        raise InputError(f"{brief(attr_name)} cannot be set; make a new FerblVecEnv")

    def env_method(
        self,
        method_name: str,
        *method_args: Any,
        indices: VecEnvIndices = None,
        **method_kwargs: Any,
    ) -> list[Any]:
        """Return what a method gives for each of some tables.

        Args:
            method_name: It is "action_masks" or "render".
            *method_args, **method_kwargs: These are refused, since neither method takes any.
            indices: The tables. By default it is all of them.
        """
        if method_name not in _METHODS:
            raise unknown("method", method_name, _METHODS)
        if method_args or method_kwargs:
            raise InputError(f"the method {method_name} takes no arguments")
        answers = getattr(self._tables, method_name)()
        return [answers[row] for row in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return False for each table in `indices`, since no `wrapper_class` can wrap one."""
        return [False for _ in self._get_indices(indices)]


def _by_table(infos: dict[str, Any]) -> Infos:
    pairs = zip(infos["seat"].tolist(), infos["illegal"].tolist(), strict=True)
    tables = [{"seat": seat, "illegal": illegal} for seat, illegal in pairs]
    if "results" in infos:
        for row, count in enumerate(infos["deals_ended"].tolist()):
            tables[row] |= {"deals_ended": count, "results": infos["results"][row]}
    return tables
