"""Fits the confidences on held-out real plates, and writes manifest.json."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from edge.pipeline.budget import Budget
from edge.pipeline.core import Pipeline
from edge.pipeline.doubt import Doubt
from edge.pipeline.restoration import Restorer
from edge.pipeline.settings import Settings
from edge.vision.fuse import fuse
from edge.vision.locate import locate
from edge.vision.models import Models
from edge.vision.odds import logit
from edge.vision.read import Glimpse, read_crop, read_detection
from edge.vision.reconsider import Ballot
from tools.training import dataset, passages
from tools.training.arguments import data_parser
from tools.training.degrade import degraded, log_uniform
from tools.training.manifest import UNCALIBRATED, publish
from tools.training.regression import Case, fit_choice, fit_logistic
from tools.training.stock import Stock

Known = tuple[str, Sequence[Glimpse]]
"""A plate's true text, and its views."""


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


def _stills(models: Models, crops: Sequence[dataset.Picture], rng: Generator) -> Iterator[Known]:
    # One crop of each plate, or a car that was followed for long would rule the fit.
    by_text = {text: crop.image for crop in crops if crop.held_out and (text := crop.marks[0].text)}
    for text, image in by_text.items():
        for picture in (image, *(degraded(image, image.shape[1] / 9, rng) for _ in range(3))):
            yield text, [read_crop(models, picture)]


def _tracks(
    settings: Settings, subjects: Sequence[passages.Subject], rng: Generator
) -> Iterator[Known]:
    """Passages through the real pipeline, which hands them all over as doubtful."""
    never_sure = settings.model_copy(update={"sure_at": 1.0})
    for subject in track(subjects, "Passages"):
        for kind in passages.KINDS:
            ended: list[Doubt] = []
            pipeline = Pipeline(settings=never_sure, defer=ended.append)
            for index, frame in enumerate(passages.film(subject, kind, rng)):
                pipeline.step(frame, index / passages.FPS)
            pipeline.finish()
            if ended:
                yield subject.text, max((doubt.passage.glimpses for doubt in ended), key=len)


def _text_cases(models: Models, plates: Sequence[Known]) -> Iterator[Case]:
    for text, glimpses in plates:
        verdict = fuse(glimpses, models.calibration, ())
        yield (logit(verdict.shares[verdict.text]), math.log(verdict.frames)), verdict.text == text


def _ballots(
    models: Models, settings: Settings, plates: Sequence[Known]
) -> Iterator[tuple[str, Ballot]]:
    """The last ballot of each doubtful plate."""
    restorer = Restorer(models, ())
    for text, glimpses in track(plates, "Restoring"):
        direct = fuse(glimpses, models.calibration, ())
        if direct.confidence < settings.sure_at:
            restorations = list(restorer.passes(glimpses, direct, Budget(settings.nbp_ms)))
            yield from ((text, restoration.votes) for restoration in restorations[-1:])


def _restored_cases(
    ballots: Sequence[tuple[str, Ballot]], mixing: Sequence[float]
) -> Iterator[Case]:
    for text, votes in ballots:
        shares = votes.tally(mixing)
        yield votes.grounds(shares), votes.texts[int(shares.argmax())] == text


def main() -> None:
    args = data_parser(__doc__).parse_args()
    cv2.setNumThreads(1)
    rng, settings = np.random.default_rng(args.seed), Settings(models=args.models)
    scenes = dataset.load(args.data / "scenes")
    crops = dataset.relabelled(dataset.load(args.data / "crops"))
    models = publish(args.models, UNCALIBRATED)

    def adopt(**weights: Sequence[float]) -> Models:
        return publish(args.models, models.calibration.model_copy(update=weights))

    held_out = [scene for scene in scenes if scene.held_out]
    models = adopt(
        plate=fit_logistic("plate", [*_plate_cases(models, held_out, Stock(args.fonts), rng)])
    )
    subjects = passages.held_out_subjects(scenes, crops)
    plates = [*_stills(models, crops, rng), *_tracks(settings, subjects, rng)]
    models = adopt(text=fit_logistic("text", [*_text_cases(models, plates)]))
    ballots = [*_ballots(models, settings, plates)]
    mixing = fit_choice([(b.terms, b.texts.index(text)) for text, b in ballots if text in b.texts])
    print(f"mixing: weights {mixing}")
    adopt(mixing=mixing, restored=fit_logistic("restored", [*_restored_cases(ballots, mixing)]))


if __name__ == "__main__":
    main()
