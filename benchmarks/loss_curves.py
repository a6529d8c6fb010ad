"""Trains a small Llama on the manual's own text three times: in float32, in bf16, and patched in bf16.

The patched run should follow the bf16 run as closely as that follows the float32 run.
"""

import argparse
import copy
from pathlib import Path
from typing import Any

import numpy as np
import torch
import warming
from model_steps import LLAMA, random_model

import warpwright.nn
from warpwright.measure import machine
from warpwright.measure.results import ResultFile

CONFIG = LLAMA | {"vocab_size": 256, "hidden_size": 512, "intermediate_size": 1536, "num_hidden_layers": 4}
CONFIG |= {"num_attention_heads": 8, "num_key_value_heads": 2}
STEPS, BATCH, LENGTH = 200, 16, 512
RATE, WARMUP_STEPS = 3e-4, 20


def batches_of_text(steps: int, batch: int, length: int) -> torch.Tensor:
    """Each byte is a token."""
    pages = sorted((Path(__file__).parents[1] / "site" / "docs").rglob("*.md"))
    text = np.frombuffer(b"".join(page.read_bytes() for page in pages), np.uint8)
    starts = np.random.default_rng(0).integers(len(text) - length, size=(steps, batch, 1))
    return torch.from_numpy(text[starts + np.arange(length)].astype(np.int64))


def train(model: Any, batches: torch.Tensor) -> list[float]:
    """AdamW works on float32 copies of the weights, so that the runs differ only in their passes."""
    weights = list(model.parameters())
    masters = [each.detach().float().clone() for each in weights]
    optimiser, losses = torch.optim.AdamW(masters, RATE, betas=(0.9, 0.95)), []
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1 / WARMUP_STEPS, total_iters=WARMUP_STEPS)
    for tokens in batches:
        loss = model(input_ids=tokens, labels=tokens).loss
        for master, gradient in zip(masters, torch.autograd.grad(loss, weights), strict=True):
            master.grad = gradient.float()
        torch.nn.utils.clip_grad_norm_(masters, 1.0)
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            torch._foreach_copy_(weights, masters)
        losses.append(loss.detach())
    return [round(each, 5) for each in torch.stack(losses).tolist()]


def curves(config: dict[str, Any], batches: torch.Tensor) -> dict[str, list[float]]:
    plain = random_model(config, batches.device.type)
    wide, patched = copy.deepcopy(plain).float(), copy.deepcopy(plain)
    report = warpwright.nn.patch(patched)
    warming.compile_all(warming.kernels_of(lambda: patched(input_ids=batches[0], labels=batches[0]).loss.backward()))
    found = {"float32": train(wide, batches), "bf16": train(plain, batches), "patched": train(patched, batches)}
    if report.left:
        raise RuntimeError(f"The patch is not whole. {report}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--results", type=Path, default=Path("site/results"))
    folder, gpu = parser.parse_args().results, machine.gpu().name
    losses = curves(CONFIG, batches_of_text(STEPS, BATCH, LENGTH).cuda())
    for one, other in [("patched", "bf16"), ("bf16", "float32"), ("patched", "float32")]:
        gaps = np.abs(np.subtract(losses[one], losses[other]))
        print(f"{one} from {other}: mean {gaps.mean():.5f}, most {gaps.max():.5f}; it ends at {losses[one][-1]}")
    row = {"gpu": gpu, "config": CONFIG, "batch": [BATCH, LENGTH], "losses": losses, "machine": machine.description()}
    ResultFile(folder, "hosts", "loss_curves", ("gpu",)).store(row)


if __name__ == "__main__":
    main()
