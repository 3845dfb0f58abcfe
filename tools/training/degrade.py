"""Random cameras, for making training pictures as bad as real ones."""

from io import BytesIO

import av
import cv2
import numpy as np
from numpy.random import Generator

from edge.arrays import Image
from edge.restore.psf import Psf, frequencies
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
    """What restoration makes of a sharp picture: blurred, noisy, and deblurred a little wrongly."""
    kind, heading = rng.random(), rng.uniform(0, 180)
    sampling = rng.uniform(3.4, 6) if kind < 0.35 else rng.uniform(5, 11)
    true = Psf(
        rng.uniform(0.35, 0.7) / sampling + (rng.uniform(0, 0.15) if 0.35 < kind < 0.45 else 0),
        rng.uniform(0.18, 0.5) if 0.45 < kind < 0.7 else rng.uniform(0, 0.25) * (kind > 0.93),
        rng.uniform(0.5, 1.3) if kind > 0.7 else 0,
        heading,
    )
    errors = rng.normal(1, 0.05, 2)
    found = Psf(
        true.gaussian * rng.uniform(0.4, 1.2),
        true.disc * errors[0],
        true.smear * errors[1],
        heading + rng.normal(0, 3),
    )
    shape = [cv2.getOptimalDFTSize(side + 16) for side in image.shape]
    margins = [(8, side - 8 - was) for side, was in zip(shape, image.shape, strict=True)]
    padded = np.pad(image.astype(np.float32), margins, "linear_ramp", end_values=image.mean())
    down, across = (each.astype(np.float32) for each in frequencies(padded.shape, *[pitch_px] * 2))
    cycles = down**2 + across**2
    noise = log_uniform(rng, 0.015, 0.5 if kind < 0.35 else 0.14)
    grain = rng.standard_normal(padded.shape, np.float32) * float(
        noise * image.std() * pitch_px / 8
    )
    seen = np.fft.rfft2(padded) * true.transfer(down, across)
    seen += np.fft.rfft2(grain) * np.exp(-((2.2 * cycles / sampling**2) ** 2))
    gain = found.transfer(down, across)
    damping = (0.0006 + 0.25 * noise**2) * log_uniform(rng, 0.3, 4) * (cycles + 0.05)
    sharper = np.fft.irfft2(seen * gain / (gain**2 + damping), padded.shape)
    sharper = sharper[8 : 8 + image.shape[0], 8 : 8 + image.shape[1]]
    return cv2.normalize(sharper, sharper, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def _through_h264(image: Image, rng: Generator) -> Image:
    height, width = image.shape
    file = BytesIO()
    even = np.pad(image, ((0, height % 2), (0, width % 2)), mode="edge")
    write_h264(file, [even], 25, crf=int(rng.integers(20, 34)))
    file.seek(0)
    with av.open(file, "r") as video:
        return next(video.decode(video=0)).to_ndarray(format="gray")[:height, :width]
