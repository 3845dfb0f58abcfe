"""The real photographs and crops, with their labels cleaned and a validation share set aside."""

import csv
import json
import zlib
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edge.arrays import Image
from edge.vision.formats import REGIONS
from edge.vision.geometry import Box

CROP_MARGIN = (-0.045, -0.083)
"""Takes a crop's margin off again."""
_LOOK_ALIKES = {"I": "I1", "1": "1I", "O": "O0", "0": "0O"}
_COMMON_REGIONS = {
    "openlpr": "gb",
    "openimages": "gb",
    "india": "in",
    "dashday": "ro",
    "dashnight": "ro",
}


@dataclass(frozen=True)
class Mark:
    box: Box
    text: str | None
    rows: int | None


@dataclass(frozen=True)
class Picture:
    file: str
    group: str
    image: Image
    marks: tuple[Mark, ...]

    @property
    def held_out(self) -> bool:
        """One in twelve, by plate text where there is one, so that no plate is on both sides."""
        key = next((mark.text for mark in self.marks if mark.text), self.file)
        return zlib.crc32(key.encode()) % 12 == 0


def load(folder: Path) -> list[Picture]:
    """Reads a labelled folder. A plate with no box fills its picture, but for a small margin."""
    pictures = []
    for label in map(json.loads, (folder / "labels.jsonl").read_text().splitlines()):
        image = np.asarray(cv2.imread(str(folder / label["file"]), cv2.IMREAD_GRAYSCALE))
        marks = tuple(
            Mark(
                Box(*plate["box"]) if "box" in plate else Box.of_image(image).grown(*CROP_MARGIN),
                _cleaned(plate["text"], label["group"]) if "text" in plate else None,
                plate.get("rows"),
            )
            for plate in label["plates"]
        )
        pictures.append(Picture(label["file"], label["group"], image, marks))
    return pictures


def _cleaned(text: str, group: str) -> str:
    """Settles I against 1 and O against 0 where the source's usual format leaves one choice."""
    if group not in _COMMON_REGIONS or len(text) < 7:
        return text
    spellings = map("".join, product(*(_LOOK_ALIKES.get(char, char) for char in text)))
    return next(filter(REGIONS[_COMMON_REGIONS[group]].allows, spellings), text)


def relabelled(crops: list[Picture]) -> list[Picture]:
    """Applies crop_labels.csv: model-labelled texts that add, correct or, if empty, withdraw."""
    with Path(__file__).with_name("crop_labels.csv").open(newline="") as file:
        labels = {row["file"]: row for row in csv.DictReader(file)}
    return [
        replace(crop, marks=(Mark(crop.marks[0].box, row["text"] or None, int(row["rows"] or 1)),))
        if (row := labels.get(crop.file))
        else crop
        for crop in crops
    ]
