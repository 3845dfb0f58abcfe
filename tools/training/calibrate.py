"""Fits the confidences on held-out real plates, and writes manifest.json."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import track

from edge.pipeline.budget import Budget
from edge.pipeline.case import Case
from edge.pipeline.core import Pipeline
from edge.pipeline.doubt import Doubt
from edge.pipeline.evidence import View
from edge.pipeline.passage import PROBABLY
from edge.pipeline.rebuilding import Rebuilder
from edge.pipeline.restoration import Restorer
from edge.pipeline.settings import Settings
from edge.restore.patches import open_patches
from edge.sim.camera import Camera
from edge.vision.formats import is_familiar
from edge.vision.fuse import Verdict, fuse, text_grounds
from edge.vision.geometry import Box, shrink
from edge.vision.locate import locate
from edge.vision.models import Models, Weighing
from edge.vision.read import plate_grounds, read_crop, read_detection
from edge.vision.reconsider import Ballot, reconsider
from tools.training import dataset, passages
from tools.training.arguments import data_parser
from tools.training.degrade import degraded, log_uniform
from tools.training.manifest import UNCALIBRATED, publish
from tools.training.regression import Sample, fit_choice, fit_logistic
from tools.training.stock import Stock

Known = tuple[str, Sequence[View]]
"""The true text, empty for what is no plate, and the views."""


def _plate_cases(
    models: Models, scenes: Sequence[dataset.Picture], stock: Stock, rng: Generator
) -> Iterator[Sample]:
    """Detections in each scene as it is, and with captions, signs and lettering added."""
    for scene in track(scenes, "Scenes"):
        for copy in range(4):
            image, clutter = passages.cluttered(scene, 3 if copy else 0, stock, rng)
            if copy > 1:
                image = degraded(image, 7, rng)
            for found in locate(models.detector, image, 960):
                glimpse = read_detection(models, image, found, 0)
                assert glimpse
                marked = any(found.box.overlap(mark.box) > 0.5 for mark in scene.marks)
                planted = any(found.box.overlap(box) > 0.5 for box in clutter)
                # Second plates often have no box, so a legible stranger counts neither way.
                if marked or planted or glimpse.plate_belief < 0.5 or glimpse.probability < 0.1:
                    yield plate_grounds(found, glimpse), marked


def _stills(models: Models, crops: Sequence[dataset.Picture], rng: Generator) -> Iterator[Known]:
    # One crop of each plate, or a car that was followed for long would rule the fit.
    by_text = {text: crop.image for crop in crops if crop.held_out and (text := crop.marks[0].text)}
    for text, image in by_text.items():
        for picture in (image, *(degraded(image, image.shape[1] / 9, rng) for _ in range(3))):
            yield text, [View(read_crop(models, picture), 0.0)]


def _photographs(
    models: Models, subjects: Sequence[passages.Subject], rng: Generator
) -> Iterator[Known]:
    """In focus, but as small and as compressed as plates in ordinary pictures are."""
    for subject in (each for each in subjects if each.text for _ in range(10)):
        zoom = min(log_uniform(rng, 40, 110) / subject.box.w, 1)
        camera = Camera(rng.uniform(0.2, 0.7), noise=2, jpeg_quality=int(rng.integers(25, 90)))
        image = camera.capture(shrink(subject.photo, zoom, zoom), rng)
        box = Box(*(zoom * side for side in subject.box))
        for found in locate(models.detector, image, 960):
            if found.box.overlap(box) > 0.5 and (
                glimpse := read_detection(models, image, found, 0)
            ):
                yield subject.text, [View(glimpse, 0.0)]


def _tracks(
    settings: Settings, subjects: Sequence[passages.Subject], rng: Generator
) -> Iterator[Known]:
    """Passages through the real pipeline, which hands them all over as doubtful."""
    never_sure = settings.model_copy(update={"sure_at": 1.0})
    for subject in track(subjects, "Passages"):
        for kind in passages.KINDS:
            ended: list[Doubt] = []
            pipeline = Pipeline(settings=never_sure, restore=ended.append)
            for index, frame in enumerate(passages.film(subject, kind, rng)):
                pipeline.step(frame, index / passages.FPS)
            pipeline.finish()
            found = [doubt.passage for doubt in ended]
            found.sort(key=lambda each: each.verdict.frames * each.verdict.plate_belief)
            yield from ((subject.text, each.views) for each in found[-1 if subject.text else 0 :])


def _fused(models: Models, views: Sequence[View]) -> Verdict:
    return fuse([view.glimpse for view in views], models.calibration, ())


def _familiarity(models: Models, plates: Sequence[Known]) -> float:
    """What a known format adds to the reader's own belief in a text."""
    cases = []
    for text, views in plates:
        if text in (shares := _fused(models, views).shares):
            terms = [(math.log(share + 1e-9), is_familiar(each)) for each, share in shares.items()]
            cases.append((np.array(terms), list(shares).index(text)))
    by_share, by_format = fit_choice(cases)
    return round(by_format / by_share, 4)


def _text_cases(models: Models, plates: Sequence[Known]) -> Iterator[Sample]:
    for text, views in plates:
        verdict = _fused(models, views)
        grounds = text_grounds(verdict.text, verdict.shares[verdict.text], verdict.frames)
        yield grounds, verdict.text == text


def _weighing(name: str, ballots: Sequence[tuple[str, Ballot]]) -> Weighing:
    mixing = fit_choice([(b.terms, b.texts.index(text)) for text, b in ballots if text in b.texts])
    print(f"{name} mixing: weights {mixing}")
    tallies = [(text, votes, votes.tally(mixing)) for text, votes in ballots]
    cases = [(b.grounds(shares), b.texts[shares.argmax()] == text) for text, b, shares in tallies]
    return Weighing(mixing=mixing, right=fit_logistic(name, cases))


def _restore(
    models: Models, settings: Settings, known: Sequence[Known]
) -> dict[str, Weighing | tuple[float, ...]]:
    """Fits each stage on the last answers for the plates that would come to it."""
    cases = [(text, Case(views, _fused(models, views))) for text, views in known]
    cases = [(text, case) for text, case in cases if case.direct.confidence < settings.sure_at]
    restorer, votes = Restorer(models, ()), {}
    for text, case in track(cases, "NBP"):
        case.legible = case.direct.right >= settings.sure_at
        if case.direct.plate_belief >= PROBABLY and not case.legible:
            for answer in restorer.passes(case, Budget(settings.nbp_ms)):
                votes[case] = text, answer.votes
    still, nbp = (
        _weighing(
            name, [(text, b) for text, b in votes.values() if text and (b.frames > 1) == many]
        )
        for name, many in (("nbp, stills", False), ("nbp", True))
    )
    rebuilder, rebuilt = Rebuilder(models, (), open_patches(models.patches)), []
    plates: list[Sample] = []
    for text, case in track(cases, "Multi-frame"):
        so_far = reconsider(case.direct, votes[case][1], nbp, ()) if case in votes else case.direct
        if len(case.views) > 1 and so_far.confidence < settings.sure_at:
            answers = list(rebuilder.passes(case, Budget(settings.multiframe_ms)))
            for answer in answers[-1:]:
                plates.append((answer.plate_grounds, bool(text)))
                rebuilt += [(text, answer.votes)] if text and not case.legible else []
    return {
        "nbp_still": still,
        "nbp": nbp,
        "multiframe": _weighing("multiframe", rebuilt),
        "rebuilt_plate": fit_logistic("rebuilt plate", plates),
    }


def main() -> None:
    args = data_parser(__doc__).parse_args()
    cv2.setNumThreads(1)
    rng, settings = np.random.default_rng(args.seed), Settings(models=args.models)
    scenes, stock = dataset.load(args.data / "scenes"), Stock(args.fonts)
    crops = dataset.relabelled(dataset.load(args.data / "crops"))
    models = publish(args.models, UNCALIBRATED)

    def adopt(**weights: object) -> Models:
        return publish(args.models, models.calibration.model_copy(update=weights))

    held_out = [scene for scene in scenes if scene.held_out]
    models = adopt(plate=fit_logistic("plate", [*_plate_cases(models, held_out, stock, rng)]))
    subjects = [*passages.held_out_subjects(scenes, crops), *passages.decoys(held_out, stock, rng)]
    known = [*_stills(models, crops, rng), *_tracks(settings, subjects, rng)]
    known += _photographs(models, subjects, rng)
    plates = [(text, views) for text, views in known if text]
    models = adopt(familiar=_familiarity(models, plates))
    models = adopt(text=fit_logistic("text", [*_text_cases(models, plates)]))
    adopt(**_restore(models, settings, known))


if __name__ == "__main__":
    main()
