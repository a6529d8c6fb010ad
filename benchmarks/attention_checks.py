"""Stores attention's errors against float64 beside cuDNN's, and the memory that it takes at three lengths."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import warming
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

import warpwright_kernels as wk
from warpwright.measure import machine
from warpwright.measure.results import ResultFile

HEADS, KV_HEADS = 8, 2
PROBLEMS = [(127, 64), (129, 128), (1000, 256), (3001, 64), (4096, 128)]  # a length and a head size
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16}
RESULTS = ("out", "d_q", "d_k", "d_v")
LONG_LENGTHS, LONG_HEAD = (8192, 32768, 131072), 128

Tensors = Sequence[torch.Tensor]


def drawn(length: int, size: int, dtype: torch.dtype) -> Tensors:
    """The queries, the keys, the values and the result's gradient."""
    torch.manual_seed(0)
    counts = HEADS, KV_HEADS, KV_HEADS, HEADS
    return [torch.randn(1, heads, length, size, device="cuda", dtype=dtype) for heads in counts]


def passes(forward: Callable[..., torch.Tensor], tensors: Tensors) -> Tensors:
    leaves = [each.detach().requires_grad_() for each in tensors[:3]]
    out = forward(*leaves)
    return out.detach(), *torch.autograd.grad(out, leaves, tensors[3])


def by_pytorch(back_end: SDPBackend, causal: bool, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    with sdpa_kernel(back_end):
        return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)


def ours(causal: bool) -> Callable[..., torch.Tensor]:
    return wk.causal_attention if causal else wk.attention


def errors(causal: bool, tensors: Tensors) -> dict[str, dict[str, float]]:
    """Each is the norm of the difference from float64, as a share of the norm of that."""
    exact = passes(functools.partial(by_pytorch, SDPBackend.MATH, causal), [each.double() for each in tensors])
    cudnn: Callable[..., torch.Tensor] = functools.partial(by_pytorch, SDPBackend.CUDNN_ATTENTION, causal)
    forwards = {"warpwright": ours(causal), "cuDNN": cudnn}
    return {
        name: {
            result: float(f"{(got - want).norm() / want.norm():.4g}")
            for result, got, want in zip(RESULTS, passes(forward, tensors), exact, strict=True)
        }
        for name, forward in forwards.items()
    }


def peak_bytes(tensors: Tensors) -> int:
    """Of both passes, above their arguments."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    passes(wk.causal_attention, tensors)
    return int(torch.cuda.max_memory_allocated() - before)


def main() -> None:
    folder, common = Path("site/results"), {"gpu": machine.gpu().name, "machine": machine.description()}
    every = list(itertools.product([False, True], DTYPES, PROBLEMS))
    calls = (passes(ours(causal), drawn(length, size, DTYPES[dtype])) for causal, dtype, (length, size) in every)
    warming.compile_all(warming.kernels_of(lambda: list(calls)))

    file = ResultFile(folder, "hosts", "attention_errors", ("gpu", "causal", "dtype", "length", "head_size"))
    for causal, dtype, (length, size) in every:
        row = {"causal": causal, "dtype": dtype, "length": length, "head_size": size}
        print(row := row | {"errors": errors(causal, drawn(length, size, DTYPES[dtype]))})
        file.store(row | common)

    file = ResultFile(folder, "hosts", "attention_memory", ("gpu", "length"))
    for length in LONG_LENGTHS:
        print(row := {"length": length, "bytes": peak_bytes(drawn(length, LONG_HEAD, torch.bfloat16))})
        file.store(row | common)


if __name__ == "__main__":
    main()
