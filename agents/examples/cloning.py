"""Behaviour cloning: a network learns to play as `expert` did in a tournament's hand history.

python agents/examples/cloning.py
"""

import tempfile
from pathlib import Path

import torch
from torch import nn

from ferbl_agents import values
from ferbl_agents.onnx import export
from ferbl_env import Rules, observation_layout
from ferbl_experiments import read_decisions, tournament

RULES = Rules.preset("heads-up")
EPOCHS = 4


def clone(history: Path, player: str) -> tuple[nn.Module, float]:
    """Return the network, and the share of the last epoch's actions that it foretold."""
    torch.manual_seed(0)
    inputs, outputs = observation_layout(RULES).size, RULES.num_actions
    network = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(EPOCHS):
        hits = []
        for block in read_decisions(history, player=player, hands=256):
            logits = network(torch.from_numpy(block.observations))
            logits = logits.masked_fill(~torch.from_numpy(block.masks), -torch.inf)
            actions = torch.from_numpy(block.actions)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, actions).backward()
            optimiser.step()
            hits.append(logits.argmax(dim=1) == actions)
    return network, float(torch.cat(hits).float().mean())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tournament(["expert", "equity"], RULES, episodes=40_000, out=folder, histories=True)
        network, hits = clone(Path(folder), "expert")
        print(f"It foretells {hits:.0%} of the expert's actions.")
        export(network, file := Path(folder, "clone.onnx"), RULES)  # a spec for every command
        print(f"It wins {values([file, 'random'])[0]:.2f} visos a deal from random.")
