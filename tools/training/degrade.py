"""Random cameras, for making training pictures as bad as real ones."""

from io import BytesIO

import av
import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Image
from edge.restore.imitate import as_deblurred
from edge.sim.camera import Camera, write_h264


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def degraded(image: Image, detail_px: float, rng: Generator, *, severity: float = 1.0) -> Image:
    """Captures a grey scene badly, with blur scaled to `detail_px`, a character's width."""
    kind, angle = rng.random(), rng.uniform(0, np.pi)
    reach = detail_px * rng.uniform(0.1, 0.9) * severity
    if kind < 0.3 and rng.random() < 0.35:
        reach = detail_px * rng.uniform(0.9, 1.55) * min(severity, 1)
    smear = 0.75 * reach if kind < 0.15 else 0.0
    gain = log_uniform(rng, 0.18, 1.1) if rng.random() < 0.4 * severity else rng.uniform(0.8, 1.35)
    camera = Camera(
        blur_px=rng.uniform(0.25, 0.6) + (0.14 * reach if kind > 0.7 else 0),
        defocus_px=0.27 * reach if 0.15 < kind < 0.3 else 0.0,
        smear_px=(smear * np.cos(angle), smear * np.sin(angle)),
        gain=gain,
        veil=rng.uniform(-10 * gain, max(230 * (1 - gain), 10)) if rng.random() < 0.6 else 0.0,
        noise=log_uniform(rng, 0.6, 1 + 11 * severity * min(gain + 0.35, 1)),
        jpeg_quality=int(rng.integers(25, 96)) if rng.random() < 0.7 else None,
    )
    if rng.random() < 0.4:
        curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.5, 1.5)
        image = cv2.LUT(image, curve.astype(np.uint8))
    image = camera.capture(image, rng)
    if rng.random() < 0.15:
        soft = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.8, 2))
        sharpening = rng.uniform(0.4, 1.5)
        image = cv2.addWeighted(image, 1 + sharpening, soft, -sharpening, 0)
    return _through_h264(image, rng) if rng.random() < 0.02 else image


def restored(image: Image, pitch_px: float, rng: Generator) -> Image:
    estimate = as_deblurred(image, pitch_px, rng)
    return cv2.normalize(estimate, estimate, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def _through_h264(image: Image, rng: Generator) -> Image:
    height, width = image.shape
    file = BytesIO()
    even = np.pad(image, ((0, height % 2), (0, width % 2)), mode="edge")
    write_h264(file, [even], 25, crf=int(rng.integers(20, 34)))
    file.seek(0)
    with av.open(file, "r") as video:
        return next(video.decode(video=0)).to_ndarray(format="gray")[:height, :width]
