"""The fine-tuning example's loop learns, on a patched model."""

import runpy

import pytest

from support import ROOT

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")


def test_it_learns_a_text_that_repeats():
    from tiny_models import patched, tiny

    train = runpy.run_path(str(ROOT / "examples/fine_tune.py"))["train"]
    model, _ = patched(tiny("gpt2", torch.float32))
    losses = train(model, torch.arange(100) % 5, steps=12, batch=2, length=8, rate=1e-2)
    assert losses[-1] < 0.3 * losses[0]
