"""Close views of plates, real and rendered, and of things that are not plates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Image, Quad
from edge.sim.camera import posed
from edge.sim.paint import paste, pick
from edge.vision.geometry import Box, homography, project, shrink, unwarp, within
from edge.vision.models import load_models
from edge.vision.shapes import WINDOW_SIZE
from tools.training.dataset import CROP_MARGIN, Mark, Picture
from tools.training.degrade import degraded, glared, log_uniform, restored
from tools.training.glyphs import real_rows, respelled
from tools.training.stock import Stock, bare_ground

VIEW_SIZE = 2 * WINDOW_SIZE[0], 2 * WINDOW_SIZE[1]
"""Twice the aligner's window, so that the reader's strip can be cut from it."""
_RESTORED_SHARE = 0.27
_RESPELLED_SHARE = 0.4
_GLARED_SHARE = 0.12


@dataclass(frozen=True)
class Sample:
    view: Image
    is_plate: bool = True
    text: str | None = None
    rows: int | None = None
    quad: Quad | None = None
    """The text block, as shares of the view."""


class PlateSamples:
    def __init__(self, scenes: Sequence[Picture], crops: Sequence[Picture], stock: Stock) -> None:
        self._stock = stock
        whole = {crop.marks[0].text for crop in crops if crop.marks[0].rows == 1}
        self._rows = [row for row in real_rows(load_models(), crops) if row.text in whole]
        self._scenes = scenes
        self._boxed = [(s, m) for s in scenes for m in s.marks if m.box.w >= 24 and m.box.h >= 6]
        labelled = [(crop, crop.marks[0]) for crop in crops if crop.marks[0].text]
        # A crop is named after its scene, which shows the same plate with its surroundings.
        by_name = {Path(crop.file).stem: mark for crop, mark in labelled}
        labelled += [
            (scene, replace(mark, box=scene.marks[0].box))
            for scene in scenes
            if (mark := by_name.get(f"{Path(scene.file).stem}-0"))
            and len(scene.marks) == 1
            and scene.marks[0].box.w >= 60
        ]
        self._labelled = labelled
        # A dash camera follows one car for many frames; its plate should not be learned by heart.
        copies = Counter(mark.text for _, mark in labelled)
        self._odds = np.cumsum([min(1, 3 / copies[mark.text]) for _, mark in labelled])

    def rendered(self, rng: Generator) -> Sample:
        plate = self._stock.plate(rng)
        flat = Box.of_image(plate.image)
        chars_across = 8.5 if plate.rows == 1 else 5.5
        restoring = rng.random() < _RESTORED_SHARE
        least_px = 12 if restoring else 3.8 if rng.random() < 0.3 else 7.5
        width = chars_across * log_uniform(rng, least_px, 15 if restoring else 22)
        yaw, pitch, roll = np.clip(rng.normal(0, 1, 3), -2.1, 2.1) * pick(
            rng, ((8, 6, 1.5), (20, 12, 4), (26, 16, 13))
        )
        quad = posed(width, width * flat.h / flat.w, yaw=yaw, pitch=pitch, roll=roll)
        window = _framed(Box.around(quad), rng)
        scene = self._backdrop(max(round(window.w), 8), max(round(window.h), 8), rng)
        quad = (quad - (window.x, window.y)) * (scene.shape[1] / window.w, len(scene) / window.h)
        paste(scene, 255 - plate.image if rng.random() < 0.09 else plate.image, quad)
        if rng.random() < _GLARED_SHARE:
            scene = glared(scene, Box.around(quad), rng)
        block = project(homography(flat.corners, quad), plate.text_box.corners)
        pitch_px = width * np.cos(np.radians(yaw)) / chars_across
        view = _as_view((restored if restoring else degraded)(scene, pitch_px, rng))
        return Sample(view, True, plate.text, plate.rows, block / scene.shape[::-1])

    def labelled(self, rng: Generator) -> Sample:
        picture, mark = self._labelled[np.searchsorted(self._odds, rng.uniform(0, self._odds[-1]))]
        image = picture.image
        if rng.random() < _RESPELLED_SHARE:
            image, text = respelled(pick(rng, self._rows), rng)
            mark = Mark(Box.of_image(image).grown(*CROP_MARGIN), text, 1)
        view = _real_view(image, mark.box, rng, 0.55)
        return Sample(255 - view if rng.random() < 0.15 else view, True, mark.text, mark.rows)

    def unlabelled(self, rng: Generator) -> Sample:
        picture, mark = pick(rng, self._boxed)
        return Sample(_real_view(picture.image, mark.box, rng, 1.0))

    def not_a_plate(self, rng: Generator) -> Sample:
        if rng.random() < 0.35:
            return Sample(_real_view(*self._busy_place(rng), rng, 0.7), is_plate=False)
        scene, height = self._backdrop(320, 160, rng), rng.uniform(9, 26)
        box = self._stock.add_clutter(scene, (160, 80), height, rng).clipped(Box.of_image(scene))
        # A detector that falls for a long line frames a plate's worth of it.
        width = min(box.w, rng.uniform(4, 9) * height)
        part = Box(box.x + pick(rng, (0, rng.random(), 1)) * (box.w - width), box.y, width, box.h)
        return Sample(_real_view(scene, part.grown(0.03, 0.15), rng, 0.7), is_plate=False)

    def _backdrop(self, width: int, height: int, rng: Generator) -> Image:
        """A piece of a photograph that shows no plate, or plain paint."""
        if rng.random() < 0.3:
            return bare_ground(width, height, rng)
        image, box = self._place(rng)
        x, y, w, h = box.rounded()
        return cv2.resize(image[y : y + h, x : x + w], (width, height))

    def _place(self, rng: Generator) -> tuple[Image, Box]:
        while True:
            scene = pick(rng, self._scenes)
            whole = Box.of_image(scene.image)
            width = log_uniform(rng, 30, 180)
            height = width / rng.uniform(1.4, 4.5)
            x, y = rng.random(2) * (whole.w - width, whole.h - height)
            box = Box(x, y, width, height)
            if min(x, y) >= 0 and all(box.overlap(mark.box) < 0.1 for mark in scene.marks):
                return scene.image, box

    def _busy_place(self, rng: Generator) -> tuple[Image, Box]:
        """Of a few places, the one with most upright strokes."""

        def strokes(place: tuple[Image, Box]) -> float:
            x, y, w, h = place[1].rounded()
            patch = place[0][y : y + h, x : x + w]
            return float(cv2.mean(cv2.absdiff(patch[:, 2:], patch[:, :-2]))[0])

        return max((self._place(rng) for _ in range(rng.integers(1, 7))), key=strokes)


def _framed(box: Box, rng: Generator) -> Box:
    """A window around a plate: from a tight crop to a detector's loose box."""
    across, down = rng.uniform(0, 0.19), rng.uniform(-0.02, 0.36)
    if rng.random() < 0.25:
        across, down = rng.uniform(-0.01, 0.04), rng.uniform(-0.03, 0.1)
    dx, dy = rng.uniform(-0.7, 0.7, 2) * (abs(across) * box.w, abs(down) * box.h)
    return box._replace(x=box.x + dx, y=box.y + dy).grown(across, down)


def _real_view(image: Image, box: Box, rng: Generator, severity: float) -> Image:
    roll = np.radians(rng.normal(0, pick(rng, (1.5, 6))))
    lean = np.array([[1, rng.normal(0, 0.08) - roll], [roll, 1]])
    upright = (box.corners - box.centre) @ lean.T
    window = (_framed(Box.around(upright), rng).corners) @ np.linalg.inv(lean).T + box.centre
    window = within(window, Box(0, 0, 1, 1).corners + rng.normal(0, 0.008, (4, 2)))
    restoring = rng.random() < _RESTORED_SHARE
    width = 110 if restoring else min(box.w, log_uniform(rng, 38 / severity, 260))
    size = np.maximum(np.array(Box.around(window)[2:]) * width / box.w, 8).astype(int).tolist()
    view = unwarp(image, window, *size)
    if rng.random() < _GLARED_SHARE / 2:
        view = glared(view, Box.of_image(view), rng)
    if restoring:
        view = restored(view, width / 8.5 * (0.9 if box.w > 90 else 0.65), rng)
    elif rng.random() < 0.75:
        view = degraded(view, width / 8.5, rng, severity=0.8 * severity)
    return _as_view(view)


def _as_view(image: Image) -> Image:
    return shrink(image, VIEW_SIZE[0] / image.shape[1], VIEW_SIZE[1] / image.shape[0])
