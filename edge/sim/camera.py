"""What a camera does to a scene: perspective, blur, exposure, noise and compression."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Floats, Image, Quad
from edge.vision.geometry import UNIT_SQUARE


def posed(width: float, height: float, *, yaw: float, pitch: float, roll: float) -> Quad:
    """The corners, about the origin, of a turned rectangle seen from six widths. In degrees."""
    points = np.c_[(UNIT_SQUARE - 0.5) * (width, height), np.zeros(4)]
    for turn in np.diag(np.radians([pitch, yaw, roll]))[[1, 0, 2]]:
        points = points @ cv2.Rodrigues(turn)[0].T
    return np.asarray(points[:, :2] / (1 + points[:, 2:] / (6 * width)))


@dataclass(frozen=True)
class Camera:
    blur_px: float = 0.5
    """The lens's Gaussian blur."""
    defocus_px: float = 0.0
    """The radius of the disc that a point out of focus makes."""
    smear_px: tuple[float, float] = (0.0, 0.0)
    """How far the scene moves during the exposure."""
    gain: float = 1.0
    veil: float = 0.0
    """Grey levels added by haze and glare."""
    noise: float = 2.0
    jpeg_quality: int | None = None

    def capture(self, scene: Image, rng: Generator) -> Image:
        if self.defocus_px or any(self.smear_px):
            scene = cv2.filter2D(scene, -1, spread(self.defocus_px, self.smear_px))
        if self.blur_px:
            scene = cv2.GaussianBlur(scene, (0, 0), self.blur_px)
        # Each row is a slice of one short run of noise, which is far cheaper than drawing it all.
        row = scene[0].size
        run = rng.standard_normal(row + 1024, np.float32) * np.float32(self.noise)
        grain = np.lib.stride_tricks.sliding_window_view(run, row)[
            rng.integers(1024, size=len(scene))
        ]
        picture = cv2.addWeighted(
            scene, self.gain, grain.reshape(scene.shape), 1, self.veil, dtype=cv2.CV_8U
        )
        if self.jpeg_quality is None:
            return picture
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def spread(defocus_px: float, smear_px: tuple[float, float]) -> Floats:
    """What becomes of a point: the disc of defocus dragged along the smear."""
    path = np.array(smear_px)
    reach = int(defocus_px + np.abs(path).max() / 2) + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    centres = np.linspace(-0.5, 0.5, 2 * reach + 1)[:, None, None, None] * path
    distance = np.hypot(x - centres[..., 0], y - centres[..., 1])
    weights = np.clip(max(defocus_px, 0.5) + 0.5 - distance, 0, 1).sum(axis=0)
    return np.asarray(weights / weights.sum(), np.float32)


def write_h264(target: Path | BinaryIO, frames: Iterable[Image], fps: float, crf: int = 23) -> None:
    """Compresses grey or BGR frames of even size into an MP4 file."""
    frames = iter(frames)
    first = next(frames)
    with av.open(target, "w", format="mp4") as video:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1"}
        stream = video.add_stream("libx264", Fraction(fps).limit_denominator(1001), options)
        stream.cctx.height, stream.cctx.width = first.shape[:2]
        for frame in chain([first], frames):
            layout = "gray" if frame.ndim == 2 else "bgr24"
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=layout)))
        video.mux(stream.encode())
