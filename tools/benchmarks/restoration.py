"""What each way of restoring mends and spoils in a labelled folder of clips, each of one plate."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from edge.cli.output import table
from edge.events import Reading
from edge.pipeline.budget import Budget
from edge.pipeline.case import Case
from edge.pipeline.core import Pipeline
from edge.pipeline.doubt import Doubt
from edge.pipeline.passage import Passage
from edge.pipeline.rebuilding import Rebuilder, exposed
from edge.pipeline.restoration import Restorer
from edge.pipeline.settings import Settings
from edge.restore.patches import open_patches
from edge.restore.register import SMOOTHINGS
from edge.service.scoring import folded, load_labels
from edge.store.footage import Footage
from edge.vision.fuse import Verdict
from edge.vision.models import Models, load_models
from edge.vision.read import read_columns
from edge.vision.reconsider import ballot
from edge.vision.rectify import align
from edge.vision.shapes import WINDOW_MARGIN

_SETTINGS = Settings()
_MEAN_SHARES = (0.3, 0.5, 0.7, 0.9)
"""Of the plain mean's voice beside the direct reads. The table shows whichever does best."""
Stages = tuple[Restorer | None, Rebuilder | None]


def _restored(passage: Passage, restorer: Restorer | None, rebuilder: Rebuilder | None) -> Verdict:
    case, verdict = Case.of(passage), passage.verdict
    if restorer and passage.wants_nbp:
        for answer in restorer.passes(case, Budget(_SETTINGS.nbp_ms)):
            verdict = answer.verdict
    if rebuilder and passage.wants_multiframe and verdict.confidence < _SETTINGS.sure_at:
        for rebuilt in rebuilder.passes(case, Budget(_SETTINGS.multiframe_ms)):
            verdict = rebuilt.verdict
    return verdict


def _plain_means(models: Models, passage: Passage) -> list[str]:
    """The best text by the registered mean and the direct reads together, for each share."""
    case = Case.of(passage)
    stack = case.stacked(len(SMOOTHINGS), Budget(np.inf), 0)
    assert stack
    mean = exposed(stack.mean(), stack.plate)
    block = align(models.aligner, mean, stack.plate.grown(*WINDOW_MARGIN))
    if not (
        votes := ballot(case.direct, case.glimpses, [[read_columns(models.reader, mean, block)]])
    ):
        return []
    familiar = 0.5 * models.calibration.familiar
    return [votes.texts[votes.tally((1 - s, s, 0, 0, familiar)).argmax()] for s in _MEAN_SHARES]


def _outcome(words: Sequence[Reading | Verdict], truth: set[str]) -> tuple[bool, bool, bool]:
    """Whether the most confident word is right, is reported, and is sure."""
    best = max(words, key=lambda word: word.confidence, default=None)
    if best is None:
        return False, False, False
    right = folded(best.text) in truth
    return right, best.confidence >= _SETTINGS.report_at, best.confidence >= _SETTINGS.sure_at


def _row(outcomes: list[tuple[bool, bool, bool]], unrestored: list[tuple[bool, ...]]) -> list[str]:
    right, reported, sure = np.transpose(outcomes)
    read, was_read = right & reported, np.all(np.array(unrestored)[:, :2], axis=1)
    counts = read & ~was_read, was_read & ~read, reported & ~right, sure, sure & ~right
    return [f"{read.mean():.1%}", f"{right.mean():.1%}", *(str(each.sum()) for each in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, models = parser.parse_args().folder, load_models()
    cv2.setNumThreads(1)
    restorer, rebuilder = Restorer(models, ()), Rebuilder(models, (), open_patches(models.patches))
    ways: dict[str, Stages] = {
        "none": (None, None),
        "nbp, no messages": (Restorer(models, (), messages=False), None),
        "nbp, no feedback": (Restorer(models, (), feedback=False), None),
        "nbp": (restorer, None),
        "multiframe, no patches": (None, Rebuilder(models, (), None)),
        "multiframe": (None, rebuilder),
        "all": (restorer, rebuilder),
    }
    outcomes, labels, by_mean = defaultdict(list), load_labels(folder), np.zeros(len(_MEAN_SHARES))
    for label in track(labels, "Clips"):
        doubts, truth = list[Doubt](), set(map(folded, label.texts))
        pipeline = Pipeline(restore=doubts.append)
        events = [e for frame in Footage(folder / label.file) for e in pipeline.step(*frame)]
        readings = [e for e in events + pipeline.finish() if isinstance(e, Reading)]
        for name, stages in ways.items():
            verdicts = [_restored(doubt.passage, *stages) for doubt in doubts]
            outcomes[name].append(_outcome([*readings, *verdicts], truth))
        guesses = [_plain_means(models, doubt.passage) for doubt in doubts]
        guesses += [[reading.text] * len(by_mean) for reading in readings]
        by_mean += [
            any(g and folded(g[at]) in truth for g in guesses) for at in range(len(by_mean))
        ]
    heading = ["", "read", "best guess", "mended", "spoiled", "wrong", "sure", "sure and wrong"]
    print(table([heading, *([name, *_row(outcomes[name], outcomes["none"])] for name in ways)]))
    print(f"A plain registered mean with the reads: best guess {by_mean.max() / len(labels):.1%}")


if __name__ == "__main__":
    main()
