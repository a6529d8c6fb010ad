"""With real weights, whose logits are far from 0 and whose activations have outliers, nothing changes either."""

import pytest
import torch

transformers = pytest.importorskip("transformers")

import warpwright.nn  # noqa: E402

NAME = "distilbert/distilgpt2"
TEXT = "The river runs from the mountains to the sea, and on its way it passes through"


def test_it_gives_the_originals_loss_and_greedy_text():
    """In float32, as it is loaded, only the norms, the head and the loss are ours. In float16 all of it is."""
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
        model = transformers.AutoModelForCausalLM.from_pretrained(NAME, attn_pdrop=0.0, resid_pdrop=0.0, embd_pdrop=0.0)
    except OSError as error:
        pytest.skip(f"{NAME} cannot be downloaded: {error}")
    inputs = tokenizer(TEXT, return_tensors="pt")

    @torch.no_grad()
    def loss_and_text():
        loss = float(model.train()(**inputs, labels=inputs.input_ids).loss)
        return loss, tokenizer.decode(model.eval().generate(**inputs, max_new_tokens=5, do_sample=False)[0])

    loss, text = loss_and_text()
    report = warpwright.nn.patch(model)
    assert loss_and_text() == (pytest.approx(loss, abs=1e-4), text)
    model.half()
    report.left.clear()
    assert loss_and_text() == (pytest.approx(loss, abs=0.02), text)
    assert (loss < 5, len(text) > len(TEXT), report.left) == (True, True, {})
