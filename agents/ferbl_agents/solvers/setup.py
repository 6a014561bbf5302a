"""What decides a solver's result, from the arguments of `solve` or from a run to resume."""

import numbers
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ferbl_agents.entrants import Entrant, EntrantLike, Kind, default_rules, resolve
from ferbl_agents.entrants.entrant import OneDealWarning
from ferbl_agents.evaluation.result import AUTO, BOUNDS, EXACT, SAMPLED
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.solvers.planning import is_measured_exactly
from ferbl_agents.solvers.restricted import RestrictedCFR
from ferbl_agents.solvers.run import SolverFolder
from ferbl_agents.storage import container
from ferbl_env.bots.seeding import seeded
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules, as_rules


class Rival(NamedTuple):
    """This is the agent that a restricted Nash response answers, as a checkpoint holds it."""

    spec: str | None  # an object has none
    belief: float
    identity: Mapping[str, Any]
    expert: int | None  # the generation that it plays, if any


class SolverSetup(NamedTuple):
    """A setup is what a run keeps when it is resumed."""

    rules: Rules
    method: str
    seed: int
    rival: Rival | None = None
    target: float | None = None  # of a run to resume

    def check_resumes(
        self, folder: SolverFolder, kept: "SolverSetup", rival: Entrant | None
    ) -> None:
        """Refuse the run in `folder` unless it began with this setup and this agent."""
        # "exact" and "bounds" are one solver, measured in two ways.
        is_same_solver = (self.method == SAMPLED) == (kept.method == SAMPLED)
        now = self._replace(method=kept.method) if is_same_solver else self
        folder.check_same(kept._by_flags(), now._by_flags())
        if rival and kept.rival:
            folder.check_same_entrant(rival, kept.rival.identity)

    def _by_flags(self) -> dict[str, Any]:
        belief = self.rival.belief if self.rival else None
        return {**self.rules.as_dict(), "method": self.method, "seed": self.seed, "belief": belief}


def solver_setup(
    rules: Rules | str | None,
    method: str,
    seed: int | None,
    against: EntrantLike | None,
    belief: float | None,
    kept: SolverSetup | None,
) -> tuple[SolverSetup, Entrant | None]:
    """Resolve the arguments of `solve`, and load `against`. What is not given is `kept`."""
    earlier = kept.rival if kept else None
    if earlier:
        if against is None and earlier.spec is None:
            raise InputError(
                "the run was given an object; resume it from Python, with the same one"
            )
        against = earlier.spec if against is None else against
        belief = earlier.belief if belief is None else belief
    if (against is None) != (belief is None):
        raise InputError("--against and --belief go together: an agent, and its chance from 0 to 1")
    rivals = [] if against is None else [resolve(against)]
    usual = kept or SolverSetup(default_rules(rivals), AUTO, 0)
    setup = SolverSetup(
        usual.rules if rules is None else as_rules(rules),
        usual.method if method == AUTO else method,
        usual.seed if seed is None else checked_seed(seed),
    )
    if not rivals:
        return setup, None
    chance = _checked_belief(belief)
    rival = resolve(rivals[0], setup.rules)
    if earlier and earlier.spec == rival.spec:
        rival = rival.pinned(earlier.expert)
    with seeded(setup.seed), warnings.catch_warnings():
        warnings.simplefilter("ignore", OneDealWarning)
        if rival.agent is None:
            raise InputError(
                f"--against needs an agent with a fixed strategy, and {rival.name} is a bot"
            )
    spec = None if rival.kind is Kind.OBJECT else rival.spec
    return setup._replace(rival=Rival(spec, chance, rival.identity, rival.generation)), rival


def setup_of_run(out: Path | None) -> SolverSetup:
    """Return the setup of the run that writes to `out`, which must be there to resume."""
    if out is None:
        raise InputError("resuming needs the file that the run was started with")
    (folder := SolverFolder(out)).check(resume=True, overwrite=False)
    checkpoint = folder.current / folder.CHECKPOINT
    stored = container.read(checkpoint, container.SOLVER_CHECKPOINT, with_arrays=False)
    with container.damage_reported(checkpoint):
        vector = EXACT if is_measured_exactly(stored.rules) else BOUNDS
        methods = {VectorCFR.KIND: vector, RestrictedCFR.KIND: vector, MonteCarloCFR.KIND: SAMPLED}
        details, is_restricted = stored.details, stored.kind == RestrictedCFR.KIND
        rival = Rival(**details["rival"]) if is_restricted else None
        seed = checked_seed(details["seed"])
        return SolverSetup(stored.rules, methods[stored.kind], seed, rival, details["target"])


def _checked_belief(belief: object) -> float:
    is_switch = isinstance(belief, bool)
    if isinstance(belief, numbers.Real) and not is_switch and 0 <= float(belief) <= 1:
        return float(belief)
    raise InputError(f"belief must be a chance from 0 to 1, not {brief(belief)}")
