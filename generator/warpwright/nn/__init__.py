"""Layers and a loss for PyTorch that run on the shipped kernels, and `patch`, which puts them into a model.

Every layer takes `batch_invariant`, with which its forward pass runs under `Handle(batch_invariant=True)`.
"""

from warpwright.nn.attending import attention
from warpwright.nn.experts import MixtureOfExperts, expert_mlp
from warpwright.nn.hf.patching import patch
from warpwright.nn.hf.report import Report
from warpwright.nn.loss import linear_cross_entropy
from warpwright.nn.mlp import gated_mlp, gelu_mlp
from warpwright.nn.modules import Attention, GatedMLP, LayerNorm, RMSNorm, RotaryEmbedding
from warpwright.nn.norms import layer_norm, rms_norm
from warpwright.nn.products import linear
from warpwright.nn.rotary import rotate

__all__ = [
    "Attention", "GatedMLP", "LayerNorm", "MixtureOfExperts", "RMSNorm", "Report", "RotaryEmbedding", "attention",
    "expert_mlp", "gated_mlp", "gelu_mlp", "layer_norm", "linear", "linear_cross_entropy", "patch", "rms_norm",
    "rotate",
]  # fmt: skip
