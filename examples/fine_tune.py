"""Fine-tunes a language model of transformers on a text file, with Warpwright's kernels.

python examples/fine_tune.py README.md                                      # distilgpt2
python examples/fine_tune.py book.txt --model Qwen/Qwen3-0.6B --steps 500

It runs on the GPU if there is one. On the CPU it takes the slow float64 references, so ask for few and short steps.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import warpwright.nn


def train(model: Any, text: torch.Tensor, steps: int, batch: int, length: int, rate: float) -> list[float]:
    """The weights stay in float32, and autocast runs the products in bf16."""
    optimiser, losses = torch.optim.AdamW(model.parameters(), rate), []
    model.train()
    for step in range(steps):
        starts = torch.randint(len(text) - length + 1, (batch, 1))
        tokens = text[starts + torch.arange(length)].to(model.device)
        with torch.autocast(model.device.type, torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if step % 10 == 0 or step == steps - 1:
            print(f"step {step}: loss {losses[-1]:.3f}")
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--length", type=int, default=256)
    parser.add_argument("--rate", type=float, default=5e-5)
    parser.add_argument("--save", type=Path, help="a folder for the trained model, which loads without Warpwright")
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    text = torch.tensor(tokenizer(options.text.read_text("utf-8"), verbose=False).input_ids)
    if len(text) < options.length:
        parser.error(f"{options.text} has {len(text)} tokens, which is fewer than --length")
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    model.to("cuda" if torch.cuda.is_available() else "cpu")

    report = warpwright.nn.patch(model)
    train(model, text, options.steps, options.batch, options.length, options.rate)
    print(report)
    if options.save:
        model.save_pretrained(options.save)
        tokenizer.save_pretrained(options.save)


if __name__ == "__main__":
    main()
