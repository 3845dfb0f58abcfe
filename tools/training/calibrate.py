"""Fits the confidence on held-out real plates, and writes the networks' manifest.json."""

import argparse
import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from edge.arrays import Floats, Image
from edge.sim.paint import pick
from edge.vision.fuse import fuse
from edge.vision.geometry import Box, unwarp
from edge.vision.locate import locate
from edge.vision.models import NETWORKS, Calibration, Manifest, Models, load_models
from edge.vision.odds import logit
from edge.vision.read import read_crop, read_detection
from tools.training import dataset
from tools.training.degrade import degraded, log_uniform
from tools.training.stock import Stock

Case = tuple[tuple[float, float], bool]
"""Two features, and the truth."""

_NEUTRAL = Calibration(plate=(0, 0, 1), text=(0, 1, 0))


def _plate_cases(
    models: Models, scenes: Sequence[dataset.Picture], stock: Stock, rng: Generator
) -> Iterator[Case]:
    """Detections in each scene as it is, and with captions, signs and lettering added."""
    for scene in track(scenes, "Scenes"):
        for copy in range(4):
            image, clutter = scene.image.copy(), []
            for _ in range(3 if copy else 0):
                before, (x, y) = image.copy(), rng.random(2) * image.shape[::-1]
                box = stock.add_clutter(image, (x, y), log_uniform(rng, 8, 32), rng)
                if any(box.overlap(mark.box) for mark in scene.marks):
                    image = before
                else:
                    clutter.append(box)
            if copy > 1:
                image = degraded(image, 7, rng)
            for found in locate(models.detector, image, 960):
                glimpse = read_detection(models, image, found)
                marked = any(found.box.overlap(mark.box) > 0.5 for mark in scene.marks)
                planted = any(found.box.overlap(box) > 0.5 for box in clutter)
                # Second plates often have no box, so a legible stranger counts neither way.
                if marked or planted or glimpse.plate_belief < 0.5 or glimpse.probability < 0.1:
                    yield (found.logit, glimpse.block.plate_logit), marked


def _text_cases(models: Models, crops: Sequence[dataset.Picture], rng: Generator) -> Iterator[Case]:
    """Each crop as it is, then as tracks through worse cameras."""
    for crop in track(crops, "Crops"):
        tracks = [[crop.image], *(_filmed(crop.image, rng) for _ in range(5))]
        for frames in tracks:
            verdict = fuse([read_crop(models, frame) for frame in frames], _NEUTRAL, ())
            features = logit(verdict.shares[verdict.text]), math.log(verdict.frames)
            yield features, verdict.text == crop.marks[0].text


def _filmed(image: Image, rng: Generator) -> list[Image]:
    """Frames of a plate that comes closer to one camera."""
    whole, camera_seed = Box.of_image(image), rng.integers(2**32)
    nearest_px = min(log_uniform(rng, 36, 140), whole.w)
    frames = []
    for share in np.linspace(1, rng.uniform(0.7, 1), pick(rng, (1, 1, 2, 4, 8, 16))):
        window = whole.grown(0.05, 0.08).corners + rng.normal(0, 0.015, 2) * whole[2:]
        width = round(1.1 * nearest_px * share)
        frame = unwarp(image, window, width, max(round(width * whole.h / whole.w), 8))
        frames.append(degraded(frame, nearest_px / 9, np.random.default_rng(camera_seed)))
    return frames


def _fit(name: str, cases: Sequence[Case]) -> tuple[float, float, float]:
    """Logistic regression by Newton's method. Prints how well it agrees with the cases."""
    features = np.array([(1, *pair) for pair, _ in cases])
    truth = np.array([right for _, right in cases], float)
    weights = np.zeros(3)
    for _ in range(30):
        belief: Floats = 1 / (1 + np.exp(-features @ weights))
        curvature = features.T * (belief * (1 - belief)) @ features + np.eye(3)
        weights += np.linalg.solve(curvature, features.T @ (truth - belief) - weights)
    print(f"{name}: weights {weights.round(3)}")
    bins = np.digitize(belief, (0.1, 0.5, 0.75, 0.9, 0.97))
    for chosen in (bins == index for index in np.unique(bins)):
        said, true = belief[chosen].mean(), truth[chosen].mean()
        print(f"  {chosen.sum():5} cases  said {said:.3f}  true {true:.3f}")
    intercept, first, second = weights.round(4).tolist()
    return intercept, first, second


def write_manifest(folder: Path, calibration: Calibration) -> None:
    sums = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in NETWORKS}
    version = hashlib.sha256(f"{sums}{calibration}".encode()).hexdigest()[:12]
    manifest = Manifest(version=version, sha256=sums, calibration=calibration)
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the labelled folders scenes/ and crops/")
    parser.add_argument("fonts", type=Path, help="the folder that fetch-fonts.sh filled")
    parser.add_argument("--out", type=Path, default=Path("models"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    rng = np.random.default_rng(args.seed)
    scenes = [scene for scene in dataset.load(args.data / "scenes") if scene.held_out]
    crops = dataset.relabelled(dataset.load(args.data / "crops"))
    # One crop of each plate, so that a car followed for long does not rule the fit.
    by_text = {crop.marks[0].text: crop for crop in crops if crop.held_out and crop.marks[0].text}

    write_manifest(args.out, _NEUTRAL)
    models = load_models(args.out)
    calibration = Calibration(
        plate=_fit("plate", list(_plate_cases(models, scenes, Stock(args.fonts), rng))),
        text=_fit("text", list(_text_cases(models, list(by_text.values()), rng))),
    )
    write_manifest(args.out, calibration)


if __name__ == "__main__":
    main()
