"""A decoder block of Llama 3 8B from `transformers`, with its norms and its MLP replaced by Warpwright's kernels.

python examples/llama_block.py            # compares the outputs, on the GPU if there is one
python examples/llama_block.py --time     # also times the block on the GPU
"""

import argparse
import copy
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from transformers import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaDecoderLayer, LlamaRotaryEmbedding

import warpwright_kernels as wk

Call = Callable[[], torch.Tensor]


class FusedBlock(torch.nn.Module):  # type: ignore[misc]
    """Uses the weights and the attention of a LlamaDecoderLayer. All else takes four kernels and an addition."""

    def __init__(self, block: LlamaDecoderLayer) -> None:
        super().__init__()
        self.block = block

    def forward(self, x: torch.Tensor, **attention_arguments: Any) -> torch.Tensor:
        first, second, mlp = self.block.input_layernorm, self.block.post_attention_layernorm, self.block.mlp
        normed = wk.rmsnorm(x, weight=first.weight, eps=first.variance_epsilon)
        attended, _ = self.block.self_attn(normed, **attention_arguments)
        normed, x = wk.add_rmsnorm(attended, residual=x, weight=second.weight, eps=second.variance_epsilon)
        gated = wk.swiglu(normed, mlp.gate_proj.weight.T, mlp.up_proj.weight.T)
        return x + wk.matmul_bf16(gated, mlp.down_proj.weight.T)


def random_block(intermediate_size: int) -> tuple[LlamaDecoderLayer, LlamaRotaryEmbedding]:
    config = LlamaConfig(
        hidden_size=4096,
        intermediate_size=intermediate_size,
        num_attention_heads=32,
        num_key_value_heads=8,
        attn_implementation="sdpa",
    )
    block = LlamaDecoderLayer(config, layer_idx=0).bfloat16().eval().requires_grad_(False)
    block.input_layernorm.weight.uniform_(0.5, 1.5)
    block.post_attention_layernorm.weight.uniform_(0.5, 1.5)
    return block, LlamaRotaryEmbedding(config)


def on(block: torch.nn.Module, x: torch.Tensor, rotary: LlamaRotaryEmbedding) -> Call:
    """The block's call on one sequence, with causal attention."""
    positions = torch.arange(x.shape[1], device=x.device)[None]
    return functools.partial(block, x, position_embeddings=rotary(x, positions), attention_mask=None)


def store_times(calls: Mapping[str, Call], tokens: int, errors: Mapping[str, float], results: Path) -> None:
    from warpwright.measure import machine, timing
    from warpwright.measure.results import ResultFile

    def contender(name: str) -> timing.Contender:
        return timing.Contender(name, lambda _: calls[name](), uses_torch=True)

    times, state = timing.race(list(map(contender, calls)), sets=1)  # the weights alone are many times the size of L2
    microseconds = {name: time.microseconds for name, time in times.items()}
    print("  microseconds:", microseconds)
    row = {"gpu": machine.gpu().name, "tokens": tokens, "microseconds": microseconds, "errors": errors}
    row |= {"spread": max(time.spread for time in times.values()), "state": state, "machine": machine.description()}
    ResultFile(results, "hosts", "llama_block", ("gpu", "tokens")).store(row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tokens", type=int, nargs="+", help="default: 16, and on a GPU 4096 too")
    parser.add_argument("--intermediate-size", type=int, default=14336)
    parser.add_argument("--time", action="store_true", help="race the block against eager PyTorch and torch.compile")
    parser.add_argument("--results", type=Path, default=Path("build/results"), help="where the times are stored")
    options = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if options.time and device == "cpu":
        parser.error("--time needs a GPU")

    torch.manual_seed(0)
    with torch.device(device):
        block, rotary = random_block(options.intermediate_size)
    blocks = {"eager": block, "warpwright": FusedBlock(block)}
    if options.time:
        blocks["torch.compile"] = torch.compile(block, fullgraph=True, dynamic=False)
        blocks["warpwright + torch.compile"] = torch.compile(FusedBlock(block), fullgraph=True, dynamic=False)

    for tokens in options.tokens or [16, 4096][: 1 + (device == "cuda")]:
        x = torch.randn(1, tokens, 4096, device=device).bfloat16()
        calls = {name: on(each, x, rotary) for name, each in blocks.items()}

        # Two bf16 blocks round at different places, so each is held against the same block in float32.
        exact = on(copy.deepcopy(block).float(), x.float(), rotary)()
        errors = {name: round(float((call() - exact).norm() / exact.norm()), 5) for name, call in calls.items()}
        print(f"{tokens} tokens on {device}\n  relative error against float32:", errors)
        if not all(error <= 1.1 * errors["eager"] for error in errors.values()):
            raise SystemExit("The outputs do not match.")
        if options.time:
            store_times(calls, tokens, errors, options.results)
    print("The outputs match.")


if __name__ == "__main__":
    main()
