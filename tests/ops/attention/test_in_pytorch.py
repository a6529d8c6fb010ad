"""Attention gives what PyTorch's own gives, and the rivals that `bench` builds compute the same function."""

import numpy as np
import pytest

import warpwright_kernels as wk
from support import CATALOGUE, generated
from warpwright.measure.vendors import attention as vendor
from warpwright.measure.vendors import attention_backward as backward_vendor
from warpwright.ops import OPS
from warpwright.ops.attention import timed

torch = pytest.importorskip("torch")

SHIPPED = [
    name for name, function in CATALOGUE.functions.items() if function.op == "attention" and not function.derived_spec
]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_it_compiles_with_dynamic_lengths_and_follows_autocast(device):
    torch.compiler.reset()
    compiled = torch.compile(lambda *qkv: wk.causal_attention(*qkv), fullgraph=True, dynamic=True, backend="aot_eager")
    for i, length in enumerate([9, 21]):
        q, k, v = (torch.randn(3, length, heads, 16, device=device).transpose(1, 2) for heads in (4, 2, 2))
        with torch.autocast(device, torch.bfloat16), torch.compiler.set_stance("fail_on_recompile" if i else "default"):
            want = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
            torch.testing.assert_close(compiled(q, k, v), want, rtol=2e-2, atol=2e-2)


@pytest.mark.gpu
def test_a_cuda_graph_decodes_at_the_lengths_of_each_replay():
    q, k, v = (torch.randn(2, *sizes, 128, device="cuda").bfloat16() for sizes in [(8, 1), (2, 4096), (2, 4096)])
    length, graph = torch.tensor([1, 1], dtype=torch.int32, device="cuda"), torch.cuda.CUDAGraph()
    wk.decode_attention(q, k, v, length=length)
    with torch.cuda.graph(graph):
        out = wk.decode_attention(q, k, v, length=length)
    for lengths in ([4096, 77], [129, 3001]):
        length.copy_(torch.tensor(lengths))
        graph.replay()
        seen = (torch.arange(4096, device="cuda") < length[:, None])[:, None, None]
        want = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), seen, enable_gqa=True)
        torch.testing.assert_close(out.float(), want, rtol=1e-2, atol=3e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("way", ["eager", "named variant", "compiled", "checkpointed"])
def test_it_trains_as_the_dense_definition_does(way, device):
    def ours(q, k, v, slopes):
        return wk.alibi_attention(q, k, v, slopes=slopes, variant="auto_naive" if way == "named variant" else None)

    def dense(q, k, v, slopes):
        distance = torch.arange(k.shape[2], device=device) - torch.arange(q.shape[2], device=device)[:, None]
        bias = (slopes[:, None, None] * distance).masked_fill(distance > 0, -torch.inf)
        k, v = (each.repeat_interleave(2, 1) for each in (k, v))
        return (q @ k.mT / 4 + bias).softmax(-1) @ v

    torch.compiler.reset()
    torch.manual_seed(0)
    ways = {
        "compiled": torch.compile(ours, fullgraph=True, dynamic=True, backend="aot_eager"),
        "checkpointed": lambda *given: torch.utils.checkpoint.checkpoint(ours, *given, use_reentrant=False),
    }
    given = [torch.randn(3, 21, heads, 16, device=device).half().transpose(1, 2) for heads in (4, 2, 2)]
    given = [each.requires_grad_() for each in (*given, torch.rand(4, device=device))]
    wide = [each.detach().double().requires_grad_() for each in given]
    out = ways.get(way, ours)(*given)
    found, wanted = torch.autograd.grad(out.sum(), given), torch.autograd.grad(dense(*wide).sum(), wide)
    assert all((got - want).norm() < 5e-3 * want.norm() for got, want in zip(found, wanted, strict=True))
    # A model's next step, and the backward pass of its last, need no copy.
    assert all(each.transpose(1, 2).is_contiguous() for each in (out, *found[:3]))


def test_a_gradient_may_arrive_through_the_log_sum_exp_alone(project):
    f = generated(project("name: f\nop: attention\ndtype: f16\nlse: true\ngradients: true")).f
    q, k, v = (torch.randn(1, 2, 5, 16).half().requires_grad_() for _ in range(3))
    f(q, k, v)[1].sum().backward()
    (want,) = torch.autograd.grad((q.float() @ k.float().mT / 4).logsumexp(-1).sum(), q)
    torch.testing.assert_close(q.grad, want, rtol=2e-3, atol=2e-3)
    assert not v.grad.any()


def test_the_check_of_a_timed_backward_pass():
    torch.manual_seed(0)
    function = CATALOGUE.functions["softcap_attention_backward"]
    case, tolerance = OPS[function.op].bench_case(function, (2, 4, 2, 24, 24, 16), "any"), function.tolerance["bf16"]
    given = {each.name: torch.randn(case.shape(each)).bfloat16() for each in function.having("operand")}
    given["saved_lse"] = given["saved_lse"].float()
    backward_vendor.save_forward(function, case.sizes, given)
    torch.testing.assert_close(given["saved_out"], wk.softcap_attention(given["q"], given["k"], given["v"]))
    given["out"] = wk.softcap_attention_backward(**given)
    assert backward_vendor.wrong_gradient(function, case.sizes, given, tolerance) is None
    given["out"][1][0, 0, 0, 3] += 0.5
    assert "d_k" in backward_vendor.wrong_gradient(function, case.sizes, given, tolerance)


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("name", SHIPPED)
def test_the_rivals_and_the_check_of_a_timed_call(name):
    from torch.nn.attention.flex_attention import flex_attention

    torch.manual_seed(0)
    function = CATALOGUE.functions[name]
    case = OPS["attention"].bench_case(function, (2, 4, 2, 24, 24, 16), "any")
    given = {each.name: torch.randn(case.shape(each)).bfloat16() for each in function.having("operand")}
    given |= {each.name: torch.rand(case.shape(each)) for each in function.having("input")}
    given |= {key: torch.tensor(np.array(each, "i4")) for key, each in timed.positions(function, case.sizes).items()}
    out = getattr(wk, name)(**given)

    found = [vendor.flexible(function, case.sizes, given, flex_attention)(given)]
    causal = vendor.library_mask(function, case.sizes)
    assert causal == {"attention": False, "causal_attention": True, "decode_attention": True}.get(name)
    found += [] if causal is None else [vendor.by_library(given, causal, "MATH")]
    for each in found:
        torch.testing.assert_close(each, out, rtol=3e-2, atol=3e-2)

    tolerance = function.tolerance["bf16"]
    assert vendor.wrong_query(function, case.sizes, given | {"out": out}, tolerance) is None
    out[-1, -1, -1, 3] += 0.5
    assert "query 23 of head 3" in vendor.wrong_query(function, case.sizes, given | {"out": out}, tolerance)


def test_only_the_pairs_within_the_bounds_count_as_work():
    sizes = dict(zip(OPS["attention"].size_names, (2, 3, 1, 4096, 4096, 64), strict=True))
    pairs = {name: timed.pairs(CATALOGUE.functions[name], sizes) // 6 for name in SHIPPED}
    assert (pairs["attention"], pairs["causal_attention"]) == (4096**2, 4096 * 4097 // 2)
    assert (pairs["document_attention"], pairs["window_attention"]) == (2048 * 1025, 512 * 1025 + 3072 * 1024)
