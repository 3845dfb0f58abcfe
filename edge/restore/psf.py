"""Point spread functions, and their use to hold a restoration to the observed pixels.

Pictures here are of shape CANVAS, scaled so that characters are PITCH_PX apart.
"""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.arrays import Floats

CANVAS = (96, 224)
PITCH_PX = 14
_FITTED_CYCLES = (0.36, 2.6)
"""The frequencies, in cycles a pitch, that tell blurs apart: lower is lighting, higher is noise."""
_STROKE_CYCLES = 1.3
_TAPER_PX = 10
_NOISE = 0.006
"""One frame's noise power, as a share of the strokes' before they were blurred."""


@dataclass(frozen=True)
class Psf:
    """A Gaussian, a disc of defocus and a straight smear, convolved. Sizes are in pitches."""

    gaussian: float = 0.08
    disc: float = 0.0
    smear: float = 0.0
    degrees: float = 0.0

    def transfer(self, down: Floats, across: Floats) -> Floats:
        """Its gain at frequencies given in cycles a pitch."""
        radius, heading = np.sqrt(down**2 + across**2), math.radians(self.degrees)
        gain = np.exp(-2 * (np.pi * self.gaussian * radius) ** 2)
        gain = gain * np.interp(self.disc * radius, *_disc_gain())
        along = across * math.cos(heading) + down * math.sin(heading)
        return np.asarray(gain * np.sinc(self.smear * along), np.float32)


PSFS = (
    *(
        Psf(gaussian, disc)
        for gaussian in (0.05, 0.09, 0.14, 0.2)
        for disc in (0, 0.18, 0.24, 0.29, 0.34, 0.39, 0.44, 0.5, 0.56)
    ),
    *(
        Psf(0.08, disc, smear, degrees)
        for disc in (0, 0.22)
        for smear in (0.5, 0.65, 0.8, 0.92, 1.05, 1.18, 1.32)
        for degrees in range(0, 180, 10)
    ),
)


def frequencies(shape: tuple[int, ...], pitch_down: float, pitch_across: float) -> list[Floats]:
    """Those of `rfft2`, down and across, in cycles a pitch."""
    down, across = np.fft.fftfreq(shape[0]) * pitch_down, np.fft.rfftfreq(shape[1]) * pitch_across
    return list(np.meshgrid(down, across, indexing="ij"))


def fit_psf(observed: Floats, restored: Floats, mask: Floats) -> tuple[Psf, float]:
    """The blur and the contrast under which restored ink best explains the pixels in a mask."""
    used, weights, gains, squared_gains = _bank()
    soft = cv2.GaussianBlur(mask, (0, 0), 2)
    seen, drawn = (
        np.fft.rfft2((picture - (picture * soft).sum() / (soft.sum() + 1e-6)) * soft)[used]
        for picture in (observed, restored)
    )
    agreement = gains @ ((seen * drawn.conj()).real * weights).astype(np.float32)
    energy = squared_gains @ (np.abs(drawn) ** 2 * weights).astype(np.float32) + 1e-6
    best = int((agreement**2 / energy).argmax())
    return PSFS[best], float(agreement[best] / energy[best])


def back_project(observed: Floats, prior: Floats, psf: Psf, frames: int) -> tuple[Floats, Floats]:
    """Two estimates of the sharp picture, by Wiener filtering.

    The first is the pixels' own word, with nothing where the blur left nothing. The second takes
    the prior there, and only there: what the blurred prior fails to explain is put back.
    """
    down, across, taper = _grid()
    gain, level = psf.transfer(down, across), observed.mean()
    noise = _NOISE / frames**0.5 * ((down**2 + across**2) / _STROKE_CYCLES**2 + 0.05)
    wiener = gain / (gain**2 + noise)
    own = np.fft.irfft2(wiener * np.fft.rfft2((observed - level) * taper), CANVAS) + level
    return own, own + np.fft.irfft2((1 - wiener * gain) * np.fft.rfft2(prior), CANVAS)


@cache
def _disc_gain() -> tuple[Floats, Floats]:
    """The transform of a unit disc, by summing over its chords."""
    cycles, offsets = np.linspace(0, 8, 800), np.linspace(-1, 1, 101)
    chords = np.sqrt(1 - offsets**2)
    return cycles, np.cos(2 * np.pi * np.outer(cycles, offsets)) @ chords / chords.sum()


@cache
def _grid() -> tuple[Floats, Floats, Floats]:
    """The canvas's frequencies, and a window that fades its edges so that they do not ring."""
    ramps = [np.minimum(np.arange(side), np.arange(side)[::-1]) / _TAPER_PX for side in CANVAS]
    down, across = frequencies(CANVAS, PITCH_PX, PITCH_PX)
    down, across = down.astype(np.float32), across.astype(np.float32)
    return down, across, np.outer(*(ramp.clip(max=1) for ramp in ramps)).astype(np.float32)


@cache
def _bank() -> tuple[Floats, Floats, Floats, Floats]:
    down, across, _ = _grid()
    radius = np.hypot(down, across)
    used = (radius > _FITTED_CYCLES[0]) & (radius < _FITTED_CYCLES[1])
    gains = np.array([psf.transfer(down[used], across[used]) for psf in PSFS])
    return used, np.minimum(radius[used], _STROKE_CYCLES) ** 2, gains, gains**2
