"""A training run's learner, rules, seed and settings, which are fixed at its start."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ferbl_agents.expert.generations import generation_in, pinned
from ferbl_agents.learners import learner_class
from ferbl_agents.learners.settings import Settings
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError
from ferbl_env.rules import Rules


@dataclass(frozen=True)
class Plan:
    learner: str
    rules: Rules
    seed: int
    settings: Settings
    expert: int | None = None  # the generation, if the plain name is among the opponents

    @classmethod
    def make(cls, learner: str, rules: Rules, seed: int, settings: Mapping[str, Any]) -> Self:
        checked = learner_class(learner).SETTINGS.from_dict(settings)
        expert = generation_in(checked.opponents, rules)
        return cls(learner, rules, checked_seed(seed), checked, expert)

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        plan = cls.make(plain["learner"], Rules(**plain["rules"]), plain["seed"], plain["settings"])
        return dataclasses.replace(plan, expert=plan.expert and int(plain.get("expert", 1)))

    def opponents(self) -> list[str]:
        """Return the opponents' specs, in which `expert` is the one that the run began with."""
        return pinned(self.settings.opponents, self.rules, self.expert)

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def check_same(
        self, learner: str, rules: Rules | None, seed: int | None, settings: Mapping[str, Any]
    ) -> None:
        """Refuse to resume with anything that differs. What is not given is taken from the run."""
        if learner != self.learner:
            raise InputError(f"the run to resume trains {self.learner}, not {learner}")
        merged = {**dataclasses.asdict(self.settings), **settings}
        asked = self.make(learner, rules or self.rules, self.seed if seed is None else seed, merged)
        ours, theirs = self._flat(), asked._flat()
        for name in ours:
            if ours[name] != theirs[name]:
                raise InputError(
                    f"the run to resume has {name}={ours[name]}, not {theirs[name]}; "
                    "a run keeps its rules, seed and settings"
                )

    def _flat(self) -> dict[str, Any]:
        return {**self.rules.as_dict(), "seed": self.seed, **dataclasses.asdict(self.settings)}
