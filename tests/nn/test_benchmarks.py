"""The parts of the benchmarks of models that need no GPU."""

import contextlib
import functools

import pytest

pytest.importorskip("transformers")

import loss_curves
import model_steps
import models
from model_steps import EAGER, INVARIANT, OURS

from tiny_models import FAMILIES

TINY = {"model_type": "llama", "vocab_size": 256, "num_hidden_layers": 1, **FAMILIES["llama"]}


@pytest.mark.parametrize(
    "make", [functools.partial(model_steps.model_step, TINY, 2, 8), functools.partial(model_steps.loss_step, 9, 37, 16)]
)
def test_our_step_has_its_rivals_gradients_and_a_wrong_one_is_not_stored(make):
    work = model_steps.Work("", make, ())
    ours, eager = (models.Contender(work, name, "cpu", contextlib.nullcontext()).results() for name in (OURS, EAGER))
    assert models.is_right({OURS: {"error": models.worst_error(ours, eager)}})
    for fault in (0.5, float("nan")):
        error = models.worst_error([*ours[:-1], fault * ours[-1]], eager)
        assert not models.is_right({OURS: {"error": 0.0}, INVARIANT: {"error": error}})


def test_a_profile_counts_no_time_twice():
    ours = "void ww::rope_auto_elementwise::rows<__nv_bfloat16, true>(ww::rope_auto_elementwise::Arrays<float>, int)"
    theirs = "void at::native::vectorized_elementwise_kernel<8, at::native::FillFunctor<float>, int>(int)"
    assert models.by_kernel([(ours, 0, 10), (theirs, 4, 13), (ours, 20, 25)]) == [
        {"kernel": "rope_auto_elementwise::rows", "launches": 2, "microseconds": 15},
        {"kernel": "PyTorch: vectorized_elementwise_kernel FillFunctor", "launches": 1, "microseconds": 3},
    ]


def test_the_three_runs_start_alike_and_stay_close():
    losses = loss_curves.curves(TINY, loss_curves.batches_of_text(3, 2, 16))
    assert len(set(losses["patched"])) == 3
    assert losses["patched"] == pytest.approx(losses["float32"], abs=5e-3) == losses["bf16"]
