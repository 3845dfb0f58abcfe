"""The resumable training loop, and export to ONNX."""

import argparse
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from rich.progress import track
from torch import Tensor, nn

from tools.training.arguments import data_parser

Losses = Callable[[Generator, float], Mapping[str, Tensor]]
"""Draws a batch and returns its named losses, given the share of training that is done."""

_SAVE_EVERY = 250


def arguments(description: str | None, steps: int) -> argparse.Namespace:
    parser = data_parser(description)
    parser.add_argument("checkpoint", type=Path, help="resumed from if it exists")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--start-from", type=Path, help="a folder of models to train further")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--export-only", action="store_true", help="export the checkpoint as it is")
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    return args


def fast_arithmetic() -> torch.autocast:
    """Bfloat16 doubles the pace where the CPU has it, and is far slower where it has not."""
    return torch.autocast("cpu", torch.bfloat16, torch.cpu.get_capabilities()["avx512_bf16"])


def restore(model: nn.Module, checkpoint: Path) -> None:
    model.load_state_dict(torch.load(checkpoint)["model"])


def train(
    model: nn.Module,
    losses: Losses,
    validate: Callable[[], str],
    args: argparse.Namespace,
    peak_rate: float,
) -> None:
    weights = [p for p in model.parameters() if p.ndim > 1]
    others = [p for p in model.parameters() if p.ndim <= 1]
    optimiser = torch.optim.AdamW(
        [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}],
        betas=(0.9, 0.98),
        fused=True,
    )
    first, peak_rate = 0, peak_rate * (0.45 if args.start_from else 1)
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]
    totals: dict[str, float] = {}
    started = time.monotonic()
    for step in track(range(first + 1, args.steps + 1), "Training"):
        done = step / args.steps
        for group in optimiser.param_groups:
            group["lr"] = peak_rate * min(step / 200, 1, 0.005 + (1 - done) / 0.65)
        model.train()
        parts = losses(np.random.default_rng([args.seed, step]), done)
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()  # type: ignore[no-untyped-call]
        for network in model.children():
            nn.utils.clip_grad_norm_(network.parameters(), 5.0, error_if_nonfinite=True)
        optimiser.step()
        for name, loss in parts.items():
            totals[name] = totals.get(name, 0) + loss.item() / _SAVE_EVERY
        if step % _SAVE_EVERY == 0 or step == args.steps:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "step": step}
            torch.save(state, scratch := args.checkpoint.with_suffix(".part"))
            scratch.replace(args.checkpoint)
            with torch.no_grad():
                model.eval()
                score = validate() if step % (4 * _SAVE_EVERY) == 0 or step == args.steps else ""
            means = " ".join(f"{name} {total:.3f}" for name, total in totals.items())
            print(f"{step} {math.ceil(time.monotonic() - started)}s {means} {score}", flush=True)
            totals = {}


def export(
    network: nn.Module, shape: tuple[int, ...], free_axes: Mapping[int, str], path: Path
) -> None:
    torch.onnx.export(
        network.eval(),
        (torch.zeros(shape),),
        path,
        input_names=["pixels"],
        dynamic_axes={"pixels": dict(free_axes)},
        opset_version=17,
        dynamo=False,
    )
