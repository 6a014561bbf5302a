"""A network with memory, as a bot: it reads observations, and keeps a state through each match.

ferbl tournament agents/examples/memory.py:RecurrentBot equity --deals 10 --episodes 100
"""

import torch

from ferbl_env import DealResult, Rules, View, observation_layout

WIDTH = 32


class RecurrentBot:
    """Samples from a GRU whose weights are untrained. It also reads its last reward."""

    def __init__(self, rules: Rules) -> None:
        self.cell = torch.nn.GRUCell(observation_layout(rules).size + 1, WIDTH)
        self.head = torch.nn.Linear(WIDTH, rules.num_actions)

    def start_match(self, rules: Rules, seat: int) -> None:
        self.seat, self.memory, self.reward = seat, torch.zeros(WIDTH), 0.0

    def end_deal(self, result: DealResult) -> None:
        self.reward = result.rewards[self.seat]

    @torch.no_grad()
    def act(self, view: View) -> int:
        seen = torch.cat([torch.from_numpy(view.observation()), torch.tensor([self.reward])])
        self.memory = self.cell(seen, self.memory)
        logits = self.head(self.memory)[list(view.legal_actions)]
        return view.legal_actions[int(torch.multinomial(logits.softmax(0), 1))]
