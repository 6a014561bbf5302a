"""An OpenSpiel policy as a spec: `agents/examples/openspiel_mccfr.py:MCCFR`.

It needs the extra `openspiel`, and a small deck to learn much.
"""

from ferbl_env import Rules
from ferbl_env.adapters.openspiel import PolicyAgent, load_game

# isort: split
import pyspiel  # after the adapter, whose error says how to install it


class MCCFR(PolicyAgent):
    """Plays the average policy of OpenSpiel's Monte Carlo CFR, trained when it is loaded."""

    def __init__(self, rules: Rules) -> None:
        game = load_game(rules)
        self.solver = pyspiel.ExternalSamplingMCCFRSolver(game, seed=1)  # its policy points into it
        for _ in range(2000):
            self.solver.run_iteration()
        super().__init__(game, self.solver.average_policy())
