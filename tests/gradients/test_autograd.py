"""In PyTorch, a function with `gradients` is an ordinary differentiable operator."""

import pytest

from support import generated, write_project
from warpwright.runtime import Function

torch = pytest.importorskip("torch")
functional = torch.nn.functional

SPECS = [
    """
    name: linear
    op: gemm
    dtype: [f32, bf16]
    inputs: {bias: {shape: [n]}, alpha: {default: 1}}
    epilogue: gelu(alpha * acc + bias)
    gradients: true
    """,
    """
    name: norm
    op: rows
    dtype: [f32, bf16]
    inputs: {residual: {shape: x}, weight: {shape: [n], dtype: [same, f32]}}
    formula: |
      h = x + residual
      y = h * rsqrt(mean(h * h) + 1e-5) * weight
    outputs: [y, h]
    gradients: true
    """,
    "name: plain\nop: gemm\ndtype: f32\ngradients: true",
    "name: top\nop: reduce\ndtype: f32\nformula: max(x)\ngradients: true",
    "name: total\nop: reduce\ndtype: f32\nformula: sum(x)\ngradients: true",
    """
    name: rectified
    op: gemm
    dtype: f32
    inputs: {residual: {shape: out}}
    epilogue: relu(acc + residual)
    gradients: true
    """,
    """
    name: kinks
    op: rows
    dtype: f32
    formula: relu(x) + 2 * clamp(x, -1, 1) + 4 * abs(x) + 8 * maximum(x, 2)
    gradients: true
    """,
    """
    name: narrow
    op: rows
    dtype: f32
    formula: |
      scale = max(abs(x))
      y = x / scale
    outputs: {y: {dtype: e4m3}, scale: {}}
    gradients: true
    """,
]


@pytest.fixture(scope="module")
def wk(tmp_path_factory):
    return generated(write_project(tmp_path_factory.mktemp("autograd"), *SPECS))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def leaves(request):
    """Makes random tensors that want gradients."""
    torch.manual_seed(0)
    return lambda *shapes: [torch.randn(shape, device=request.param, requires_grad=True) for shape in shapes]


def block(wk, x, w, bias, weight):
    y, h = wk.norm(wk.linear(x, w.T, bias=bias), residual=x, weight=weight)
    return (y * h).sum() + wk.top(y, axis=0).sum() + wk.total(h, axis=1).square().mean()


def block_in_pytorch(x, w, bias, weight):
    h = functional.gelu(functional.linear(x, w, bias)) + x
    y = functional.rms_norm(h, h.shape[-1:], weight, 1e-5)
    return (y * h).sum() + y.amax(0).sum() + h.sum(1).square().mean()


def assert_same_gradients(ours, theirs, tensors, **tolerances):
    got, want = (torch.autograd.grad(each, tensors) for each in (ours, theirs))
    torch.testing.assert_close(got, want, **{"rtol": 1e-4, "atol": 1e-4} | tolerances)


@pytest.mark.parametrize("way", ["eager", "compiled", "checkpointed"])
def test_a_block_has_the_gradients_of_pytorchs_own(wk, leaves, way):
    def run(*tensors):
        return block(wk, *tensors)

    if way == "compiled":
        torch.compiler.reset()
        run = torch.compile(run, fullgraph=True, dynamic=True, backend="aot_eager")
    for i, rows in enumerate([5, 7]):
        tensors = leaves((3, rows, 16), (16, 16), (16,), (16,))
        with torch.compiler.set_stance("fail_on_recompile" if i else "default"):
            checkpoint = torch.utils.checkpoint.checkpoint
            loss = checkpoint(run, *tensors, use_reentrant=False) if way == "checkpointed" else run(*tensors)
        assert_same_gradients(loss, block_in_pytorch(*tensors), tensors)


@pytest.mark.gpu
def test_a_cuda_graph_replays_both_passes_on_new_values(wk):
    tensors = [torch.randn(each, device="cuda", requires_grad=True) for each in [(3, 5, 16), (16, 16), (16,), (16,)]]
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        torch.autograd.grad(block(wk, *tensors), tensors)
    with torch.cuda.graph(graph, stream=stream):
        replayed = torch.autograd.grad(block(wk, *tensors), tensors)
    with torch.no_grad():
        tensors[0].normal_()
    graph.replay()
    torch.testing.assert_close(replayed, torch.autograd.grad(block(wk, *tensors), tensors), rtol=0, atol=0)


def test_opcheck(wk, leaves):
    x, b, bias = leaves((2, 3, 8), (8, 8), (8,))
    torch.library.opcheck(wk.linear.torch_op(), (x, b, bias, 1.0, None, None, None))
    torch.library.opcheck(wk.norm.torch_op(), (x, b[0].detach().requires_grad_(), bias, None, None))


def test_only_a_traced_call_goes_through_the_dispatcher(wk, leaves):
    a, b = tensors = leaves((4, 8), (8, 5))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        result = wk.plain(a, b, out=torch.empty(4, 5, device=a.device))
    assert not any("::plain" in event.name for event in profile.events())
    assert_same_gradients(result.square().sum(), (a @ b).square().sum(), tensors)


def test_a_named_variant_finds_the_sums_again(wk, leaves):
    a, b, bias = tensors = leaves((4, 8), (8, 5), (5,))
    assert_same_gradients(
        wk.linear(a, b, bias=bias, variant="auto_naive").sum(), functional.gelu(a @ b + bias).sum(), tensors
    )


def test_broadcast_operands_get_sums(wk, leaves):
    for shapes in [((4, 8), (3, 8, 5)), ((2, 1, 4, 8), (3, 8, 5)), ((0, 8), (8, 5)), ((2, 4, 8), (1, 8, 5))]:
        a, b = tensors = leaves(*shapes)
        assert_same_gradients(wk.plain(a, b).square().sum(), (a @ b).square().sum(), tensors)


def test_gradients_that_are_expanded_transposed_or_absent(wk, leaves):
    x, residual, weight = tensors = leaves((6, 6), (6,), (6,))
    for loss in (
        lambda y, h: y.sum(),
        lambda y, h: (y.T * x.detach()).sum(),
        lambda y, h: h.square().sum() + weight[0],
    ):
        h = x + residual
        theirs = loss(functional.rms_norm(h, (6,), weight, 1e-5), h)
        assert_same_gradients(loss(*wk.norm(x, residual=residual, weight=weight)), theirs, tensors)


def test_kinks_and_ties_follow_pytorch(wk):
    x = torch.tensor([-1.0, 0, 1, 2, 2], requires_grad=True)
    theirs = x.relu() + 2 * x.clamp(-1, 1) + 4 * x.abs() + 8 * torch.maximum(x, torch.tensor(2.0))
    assert_same_gradients(wk.kinks(x).sum(), theirs.sum(), [x])
    assert_same_gradients(wk.top(x), x.amax(), [x])


def test_autocast(wk, leaves):
    x, w, bias = tensors = leaves((4, 8), (8, 8), (8,))
    with torch.autocast(x.device.type, torch.bfloat16):
        ours, theirs = wk.linear(x, w.T, bias=bias), functional.gelu(functional.linear(x, w, bias))
        assert ours.dtype == torch.bfloat16
        assert_same_gradients(ours.sum(), theirs.sum(), tensors, rtol=0.03, atol=0.05)


def test_only_what_is_wanted_is_saved_and_computed(wk, leaves, monkeypatch):
    called, run = [], Function.run
    monkeypatch.setattr(Function, "run", lambda self, call: called.append(self.__name__) or run(self, call))
    x, w, bias = leaves((4, 8), (6, 8), (6,))

    def saved_by(work):
        saved = []
        called.clear()
        with torch.autograd.graph.saved_tensors_hooks(lambda each: saved.append(each.shape) or each, lambda each: each):
            result = work()
        if result.requires_grad:
            result.sum().backward()
        return sorted(map(tuple, saved))

    assert saved_by(lambda: wk.linear(x, w.T, bias=bias)) == [(4, 6), (4, 8), (6,), (8, 6)]
    assert called == ["linear_saving", "linear_backward", *["backward_product_f32_bf16"] * 2]
    assert w.grad.is_contiguous()
    assert saved_by(lambda: wk.linear(x, w.T.detach(), bias=bias.detach())) == [(4, 6), (6,), (8, 6)]
    assert called == ["linear_saving", "linear_backward_frozen", "backward_product_f32_bf16"]
    assert saved_by(lambda: wk.plain(x.detach(), w.T)) == [(4, 8)]
    assert called == ["plain", "backward_product_f32"]
    assert saved_by(lambda: wk.norm(x, residual=2 * x, weight=w[0])[0]) == [(4, 8), (8,)]  # h, not its two terms
    assert saved_by(lambda: wk.total(x)) == []
    assert saved_by(lambda: wk.rectified(x, w.T.detach(), residual=x[:, :6].detach())) == [(4, 6), (8, 6)]
    assert called == ["rectified", "rectified_backward", "backward_product_f32"]  # the result stands for acc
    with torch.no_grad():
        assert (saved_by(lambda: wk.linear(x, w.T, bias=bias)), called) == ([], ["linear"])


def test_what_cannot_be_differentiated_raises(wk, leaves):
    x, b, bias, alpha = leaves((4, 8), (8, 8), (8,), ())
    (first,) = torch.autograd.grad(wk.linear(x, b.detach(), bias=bias.detach()).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivatives"):
        first.sum().backward()
    with pytest.raises(NotImplementedError, match="does not list alpha under `gradients`"):
        wk.linear(x, b, bias=bias, alpha=alpha).sum().backward()
    y = wk.linear(changed := x.clone(), b, bias=bias)
    changed.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_result_of_8_bits_has_no_gradient(wk, leaves):
    (x,) = leaves((3, 8))
    y, scale = wk.narrow(x)
    assert not y.requires_grad
    assert_same_gradients(scale.sum(), x.abs().amax(1).sum(), [x])
    with pytest.raises(ValueError, match="pass None for it"):
        wk.narrow.vjp(x.detach())[1]((y, scale))


def test_vjp_takes_tensors(wk, leaves):
    a, b = (each.detach() for each in leaves((4, 8), (8, 5)))
    y, pullback = wk.plain.vjp(a, b)
    torch.testing.assert_close(pullback(y), {"a": y @ b.T, "b": a.T @ y})
