"""Trains the aligner and the reader together, and writes aligner.onnx and reader.onnx.

Rendered plates teach the aligner where the text is. Real ones have no corners, so there it learns
from the reader's loss, which reaches it through the resampling.
"""

from argparse import Namespace
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edge.vision.formats import ALPHABET
from edge.vision.geometry import Box, unwarp
from edge.vision.shapes import ROW_AREAS, STRIP_SIZE, WINDOW_SIZE
from tools.training import dataset, loop
from tools.training.networks import Aligner, Reader
from tools.training.plate_samples import VIEW_SIZE, PlateSamples, Sample
from tools.training.stock import Stock
from tools.training.unfold import load_exported

_READ_BATCH, _UNLABELLED, _NOT_PLATES = 64, 4, 18
_READER_PULL = 0.15
"""The share of the reader's gradient that moves the corners."""
_CORNER_WEIGHTS = torch.tensor([2.0, 1.0])


def _corner_shares(rows: int) -> Tensor:
    """For each pixel of the strip, its bilinear weights on the block's four corners."""
    width, height = STRIP_SIZE[0] // rows, STRIP_SIZE[1]
    y, x = np.mgrid[:height, :width] + 0.5
    u = np.hstack([area.x + x / width * area.w for area in ROW_AREAS[rows]])
    v = np.hstack([area.y + y / height * area.h for area in ROW_AREAS[rows]])
    shares = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=-1)
    return torch.tensor(shares.reshape(-1, 4), dtype=torch.float32)


class Pair(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.aligner, self.reader = Aligner(), Reader()
        self._shares = torch.stack([_corner_shares(1), _corner_shares(2)])

    def align(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with loop.fast_arithmetic():
            found = self.aligner(functional.avg_pool2d(views, 2))
        return found[:, :8].reshape(-1, 4, 2), found[:, 8], found[:, 9]

    def strips(self, views: Tensor, quads: Tensor, two_rows: Tensor) -> Tensor:
        grid = (self._shares[two_rows.long()] @ (2 * quads - 1)).reshape(-1, *STRIP_SIZE[::-1], 2)
        return functional.grid_sample(views, grid, padding_mode="border", align_corners=False)

    def read(self, views: Tensor, quads: Tensor, two_rows: Tensor) -> Tensor:
        strips = self.strips(views, quads, two_rows)
        with loop.fast_arithmetic():
            logits: Tensor = self.reader(strips)
        return logits.float().log_softmax(-1)

    def start_from(self, folder: Path, views: Tensor) -> None:
        load_exported(self.aligner, folder / "aligner.onnx", functional.avg_pool2d(views, 2))
        quads, rows_logit, _ = self.align(views)
        strips = self.strips(views, quads, rows_logit > 0)
        load_exported(self.reader, folder / "reader.onnx", strips)


def _views(samples: Sequence[Sample]) -> Tensor:
    return torch.from_numpy(np.stack([sample.view for sample in samples])[:, None]).float()


def _losses(model: Pair, source: PlateSamples, rng: Generator, done: float) -> dict[str, Tensor]:
    # Real plates wait until the aligner can find their text.
    real_count = 0 if done < 0.03 else 20
    drawn = _READ_BATCH - real_count
    samples = [
        *(source.rendered(rng) for _ in range(drawn)),
        *(source.labelled(rng) for _ in range(real_count)),
        *(source.unlabelled(rng) for _ in range(_UNLABELLED)),
        *(source.not_a_plate(rng) for _ in range(_NOT_PLATES)),
    ]
    views = _views(samples)
    quads, rows_logit, plate_logit = model.align(views)
    true_quads = torch.tensor(np.array([s.quad for s in samples[:drawn]]), dtype=torch.float32)
    two_rows = torch.tensor([s.rows == 2 for s in samples[:_READ_BATCH]])

    # Rendered text is cut between its true place and the aligner's, to meet real errors.
    trust = (
        torch.from_numpy(rng.uniform(0, min(1.3, 15 * done), (drawn, 1, 1))).float().clamp(max=1)
    )
    real = quads[drawn:_READ_BATCH]
    cut = torch.cat(
        [true_quads.lerp(quads[:drawn].detach(), trust), real.detach().lerp(real, _READER_PULL)]
    )
    cut = cut + torch.from_numpy(rng.normal(0, (0.005, 0.009), cut.shape)).float()
    texts = [sample.text or "" for sample in samples[:_READ_BATCH]]
    log_probs = model.read(views[:_READ_BATCH], cut, two_rows)
    misfit = functional.ctc_loss(
        log_probs.transpose(0, 1),
        torch.tensor([1 + ALPHABET.index(char) for char in "".join(texts)]),
        [log_probs.shape[1]] * len(texts),
        [len(text) for text in texts],
        reduction="none",
        zero_infinity=True,
    )
    is_plate = torch.tensor([float(sample.is_plate) for sample in samples])
    corner_error = functional.smooth_l1_loss(quads[:drawn], true_quads, reduction="none", beta=0.01)
    return {
        "rendered": misfit[:drawn].sum() / _READ_BATCH / 2,
        # Some labels are wrong: the logarithm lets the reader disagree with them cheaply.
        "real": (4 * torch.log1p(misfit[drawn:] / 4)).sum() / _READ_BATCH / 2,
        "corners": 25 * (corner_error * _CORNER_WEIGHTS).mean(),
        "rows": functional.binary_cross_entropy_with_logits(
            rows_logit[:_READ_BATCH], two_rows.float()
        ),
        "plate": 2 * functional.binary_cross_entropy_with_logits(plate_logit, is_plate),
    }


def _validate(model: Pair, samples: Sequence[Sample]) -> float:
    views = _views(samples)
    quads, rows_logit, _ = model.align(views)
    paths = model.read(views, quads, rows_logit > 0).argmax(-1).tolist()
    texts = ["".join(ALPHABET[i - 1] for i, _ in groupby(path) if i) for path in paths]
    return float(np.mean([text == s.text for text, s in zip(texts, samples, strict=True)]))


def _train(model: Pair, args: Namespace) -> None:
    scenes = dataset.load(args.data / "scenes")
    crops = dataset.relabelled(dataset.load(args.data / "crops"))
    source = PlateSamples(
        [scene for scene in scenes if not scene.held_out],
        [crop for crop in crops if not crop.held_out],
        Stock(args.fonts),
    )
    real = [
        Sample(unwarp(crop.image, Box.of_image(crop.image).corners, *VIEW_SIZE), text=text)
        for crop in crops
        if crop.held_out and (text := crop.marks[0].text)
    ]
    fixed = np.random.default_rng(args.seed)
    rendered = [source.rendered(fixed) for _ in range(300)]
    if args.start_from:
        model.start_from(args.start_from, _views(rendered))
    loop.train(
        model,
        lambda rng, done: _losses(model, source, rng, 1 if args.start_from else done),
        lambda: (
            f"read: real {_validate(model, real):.1%} rendered {_validate(model, rendered):.1%}"
        ),
        args,
        peak_rate=2.5e-3,
    )


def main() -> None:
    args = loop.arguments(__doc__, steps=40_000)
    model = Pair()
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if args.export_only:
        loop.restore(model, args.checkpoint)
    else:
        _train(model, args)
    loop.export(
        model.aligner, (1, 1, *WINDOW_SIZE[::-1]), {0: "batch"}, args.models / "aligner.onnx"
    )
    loop.export(model.reader, (1, 1, *STRIP_SIZE[::-1]), {0: "batch"}, args.models / "reader.onnx")


if __name__ == "__main__":
    main()
