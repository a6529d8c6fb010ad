"""Under `Handle(batch_invariant=True)`, a row's bits do not depend on the other rows."""

import copy
import pickle

import ml_dtypes
import numpy as np
import pytest

import warpwright_kernels as wk
from support import call

INVARIANT = wk.Handle(batch_invariant=True)
BATCHES = (1, 7, 64, 300, 4096)


def normal(*shape, dtype="f4"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def plans(function, width, *others, dtype=ml_dtypes.bfloat16, **given):
    arrays = (np.empty((rows, width), dtype) for rows in BATCHES)
    return [function.plan(x, *others, backend="emulator", **given) for x in arrays]


def test_a_product_never_splits_k_or_leaves_its_kind_of_instruction():
    w = np.empty((256, 8192), ml_dtypes.bfloat16)
    assert any(each.parameters["split"] > 1 for each in plans(wk.matmul_bf16, 8192, w.T))
    found = plans(wk.matmul_bf16, 8192, w.T, handle=INVARIANT)
    assert {(each.parameters["split"], each.workspace_bytes) for each in found} == {(1, 0)}
    assert {each.variant for each in found} <= {"auto_wgmma", "auto_pingpong"}
    assert len({each.parameters["tile"] for each in found}) > 1


def test_a_row_kernel_keeps_its_variant_and_its_block():
    assert len({each.variant for each in plans(wk.log_softmax, 768)}) > 1
    found = plans(wk.log_softmax, 768, handle=INVARIANT)
    assert len({(each.variant, *((step.instance, step.block) for step in each.steps)) for each in found}) == 1


@pytest.mark.parametrize("name", ["log_softmax", "sgemm", "matmul_bf16", "causal_attention"])
def test_the_last_row_has_the_same_bits_alone(name, backend, request):
    if backend == "emulator" and name != "log_softmax" and not request.config.getoption("all"):
        pytest.skip("only with --all")
    half = ml_dtypes.bfloat16
    batched, shared = {
        "log_softmax": ([normal(70, 1000)], []),
        "sgemm": ([normal(150, 1024)], [normal(1024, 40)]),
        "matmul_bf16": ([normal(150, 1024, dtype=half)], [normal(1024, 40, dtype=half)]),
        "causal_attention": ([normal(3, 2, length, 64, dtype=half) for length in (2, 300, 300)], []),
    }[name]
    among, alone = (
        call(getattr(wk, name), backend, *(each[rows] for each in batched), *shared, handle=INVARIANT)
        for rows in (slice(None), slice(-1, None))
    )
    assert among[-1].tobytes() == alone.tobytes()


def test_the_setting_reaches_calls_that_pytorch_differentiates_or_traces(monkeypatch):
    torch = pytest.importorskip("torch")
    x, asked, run = torch.ones(2, 8, requires_grad=True), [], wk.rmsnorm.run
    monkeypatch.setattr(wk.rmsnorm, "run", lambda call: asked.append(call.variant) or run(call))
    wk.rmsnorm(x, handle=INVARIANT)
    with pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(
        display=False
    ):  # a dispatch mode takes the op, as compiled code does
        wk.rmsnorm(x, handle=INVARIANT)
    assert asked == ["any batch-invariant one"] * 2


def test_copies_and_plans_keep_it():
    assert all(each.batch_invariant for each in (copy.deepcopy(INVARIANT), pickle.loads(pickle.dumps(INVARIANT))))
    x = normal(2, 8)
    plan = pickle.loads(pickle.dumps(wk.rmsnorm.plan(x, handle=INVARIANT)))
    assert (plan(x, handle=INVARIANT) == wk.rmsnorm(x)).all()


def test_what_cannot_be_invariant_is_refused():
    with pytest.raises(ValueError, match="cannot go with batch_invariant"):
        wk.Handle(autotune=True, batch_invariant=True)
    with pytest.raises(ValueError, match="a batch-invariant handle makes that choice"):
        wk.rmsnorm(normal(2, 8), variant="online", handle=INVARIANT)
    with pytest.raises(ValueError, match=r"the rows of x .* Pad them"):
        wk.log_softmax.plan(normal(2, 9), backend="emulator", handle=INVARIANT)
    padded = normal(2, 12)[:, :9]
    assert wk.log_softmax.plan(padded, out=padded, backend="emulator", handle=INVARIANT).steps
    with pytest.raises(ValueError, match="no batch-invariant variant"):
        wk.trsm.plan(np.eye(4, dtype="f4"), normal(4, 2), backend="emulator", handle=INVARIANT)
