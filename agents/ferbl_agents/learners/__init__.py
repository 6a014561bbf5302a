"""Agents that learn with neural networks. Only the modules that train import torch."""
