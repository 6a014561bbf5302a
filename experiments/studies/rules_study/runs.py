"""The study's pieces of work. Each keeps its result in a folder, and is done only once."""

import hashlib
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ferbl_agents import exploit, save
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.runs.progress import notify
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.storage import files
from ferbl_agents.storage.agents import open_agent
from ferbl_env.provenance import UNIT, versions
from ferbl_env.rules import Rules
from reference_cfr import ReferenceCFR
from rules_study import play_stats, rankings
from rules_study.face_up_cfr import FaceUpCFR
from rules_study.face_up_model import Model

Figures = dict[str, Any]

DEALS = 200_000  # played wherever statistics or showdowns are sampled
RESPONSE_DEALS = 100_000  # for each seat, to fit and to score a sampled response
_BUCKETS = 1_000_000


class Runs:
    def __init__(self, folder: Path) -> None:
        files.make_folder(folder)
        self._folder = folder

    def exact(self, rules: Rules, seed: int | None, iterations: int) -> Figures:
        """Run discounted CFR from a uniform start, or from a random one drawn from `seed`."""

        def work(path: Path) -> Figures:
            solver = ReferenceCFR(rules, seed)
            found, agent = solver.run(iterations), solver.agent()
            save(agent, path, overwrite=True)
            return {
                "agent": path.name,
                "values": found.values,
                "nash_conv": found.nash_conv,
                **play_stats.exact(rules, agent),
                **play_stats.forced_viso(agent),
            }

        return self._kept("exact", work, rules, seed=seed, iterations=iterations)

    def sampled(self, rules: Rules, seed: int, iterations: int) -> Figures:
        """Run Monte Carlo CFR. With face-up cards its NashConv is a lower bound."""

        def work(path: Path) -> Figures:
            solver = MonteCarloCFR(rules, seed, _BUCKETS)
            for _ in range(iterations):
                solver.iterate()
            agent = solver.agent()
            save(agent, path, overwrite=True)
            method = "sampled" if rules.face_up else "exact"
            found = exploit(agent, rules, method=method, samples=RESPONSE_DEALS, seed=seed)
            return {
                "agent": path.name,
                "nash_conv": found.nash_conv,
                "nash_conv_ci95": found.nash_conv_ci95,
                **play_stats.sampled(rules, agent, DEALS, seed),
            }

        sizes = {"iterations": iterations, "deals": DEALS, "samples": RESPONSE_DEALS}
        return self._kept("sampled", work, rules, seed=seed, **sizes)

    def modelled(
        self, rules: Rules, buckets: int, start: int | None, iterations: int, seed: int
    ) -> Figures:
        """Solve the model of face-up cards, and then play it on real deals from `seed`."""

        def work(_: Path) -> Figures:
            solver = FaceUpCFR(Model(rules, buckets), start)
            for _iteration in range(iterations):
                solver.iterate()
            agent, (values, nash_conv) = solver.agent(), solver.measure()
            figures: Figures = {"model_values": values, "model_nash_conv": nash_conv}
            if start is None:  # a sampled response takes as long as the solving
                found = exploit(agent, rules, method="sampled", samples=RESPONSE_DEALS, seed=seed)
                figures |= {"nash_conv": found.nash_conv, "nash_conv_ci95": found.nash_conv_ci95}
            return figures | play_stats.sampled(rules, agent, DEALS, seed)

        sizes = {"iterations": iterations, "deals": DEALS, "samples": RESPONSE_DEALS}
        return self._kept("model", work, rules, looks=buckets, start=start, seed=seed, **sizes)

    def common_wins(self, rules: Rules, group: tuple[str, ...]) -> list[float]:
        def work(_: Path) -> Figures:
            return {"wins": rankings.common_wins(rules, group).tolist()}

        return list(self._kept("wins", work, rules, group=group)["wins"])

    def showdowns(self, solved: Figures, seed: int) -> Figures:
        """Return the shares of disputed and of tied showdowns in an exact run."""
        rules, name = Rules(**solved["rules"]), solved["agent"]

        def work(_: Path) -> Figures:
            agent = open_agent(self._folder / name, rules)
            assert isinstance(agent, TableAgent)
            return rankings.disputed_showdowns(agent, DEALS, seed)

        return self._kept("showdowns", work, rules, agent=name, deals=DEALS, seed=seed)

    def _kept(
        self, kind: str, work: Callable[[Path], Figures], rules: Rules, **settings: Any
    ) -> Figures:
        """Return the stored result of `work`, which is told where it may store an agent."""
        about = {"rules": rules.as_dict(), **settings, "unit": UNIT, "versions": versions()}
        digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode()).hexdigest()
        path = self._folder / f"{kind}-{digest[:12]}.json"
        if not path.exists():
            notify(f"{kind}: {rules}; {settings}")
            start = time.process_time()
            figures = work(path.with_suffix(".safetensors"))
            files.write_json(path, {**about, **figures, "cpu_seconds": time.process_time() - start})
        return dict(json.loads(files.read_text(path)))
