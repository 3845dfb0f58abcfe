"""What restoration mends and spoils in a labelled folder of clips, each with one plate."""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
from rich.progress import track

from edge.cli.output import table
from edge.events import Reading
from edge.pipeline.budget import Budget
from edge.pipeline.core import Pipeline
from edge.pipeline.doubt import Doubt
from edge.pipeline.restoration import Restorer
from edge.pipeline.settings import Settings
from edge.service.scoring import folded, load_labels
from edge.store.footage import Footage
from edge.vision.fuse import Verdict
from edge.vision.models import load_models

_SETTINGS = Settings()


def _restored(restorer: Restorer | None, doubt: Doubt) -> Verdict:
    direct, budget = doubt.passage.verdict, Budget(_SETTINGS.nbp_ms)
    passes = list(restorer.passes(doubt.passage.glimpses, direct, budget)) if restorer else []
    return passes[-1].verdict if passes else direct


def _outcome(words: Sequence[Reading | Verdict], truth: set[str]) -> tuple[bool, bool, bool]:
    """Whether the most confident word is right, is reported, and is sure."""
    best = max(words, key=lambda word: word.confidence, default=None)
    if best is None:
        return False, False, False
    right = folded(best.text) in map(folded, truth)
    return right, best.confidence >= _SETTINGS.report_at, best.confidence >= _SETTINGS.sure_at


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, models = parser.parse_args().folder, load_models()
    cv2.setNumThreads(1)
    restorers = {
        "none": None,
        "no messages": Restorer(models, (), messages=False),
        "no feedback": Restorer(models, (), feedback=False),
        "nbp": Restorer(models, ()),
    }
    outcomes = defaultdict(list)
    for label in track(load_labels(folder), "Clips"):
        doubts: list[Doubt] = []
        pipeline = Pipeline(defer=doubts.append)
        events = [e for frame in Footage(folder / label.file) for e in pipeline.step(*frame)]
        readings = [e for e in events + pipeline.finish() if isinstance(e, Reading)]
        for name, restorer in restorers.items():
            verdicts = [_restored(restorer, doubt) for doubt in doubts]
            outcomes[name].append(_outcome([*readings, *verdicts], label.texts))
    rows = [
        [
            "",
            "read",
            "mended",
            "spoiled",
            "best guess right",
            "wrong readings",
            "sure",
            "sure and wrong",
        ]
    ]
    before = [right and reported for right, reported, _ in outcomes["none"]]
    for name, results in outcomes.items():
        changes = [
            (right and told) - was for (right, told, _), was in zip(results, before, strict=True)
        ]
        rows.append(
            [
                name,
                f"{(sum(before) + sum(changes)) / len(results):.1%}",
                str(changes.count(1)),
                str(changes.count(-1)),
                f"{sum(right for right, _, _ in results) / len(results):.1%}",
                str(sum(reported and not right for right, reported, _ in results)),
                str(sum(sure for _, _, sure in results)),
                str(sum(sure and not right for right, _, sure in results)),
            ]
        )
    print(table(rows))


if __name__ == "__main__":
    main()
