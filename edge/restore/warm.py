"""Compiles the kernels, or loads them from disk. Runs by itself too: python -m edge.restore.warm"""

import numpy as np

from edge.restore import nbp, psf
from edge.restore.dissect import CELL
from edge.restore.loop import observe, resemblance
from edge.restore.potentials import GRAPH, GRID, PATCH_PX, Potentials


def warm_up() -> None:
    blank = np.zeros(psf.CANVAS, np.float32)
    psf.fit_psf(blank, blank, blank)
    means = np.zeros((GRID[0] * GRID[1], 2, PATCH_PX**2), np.float32)
    bands = np.zeros((len(GRAPH.owner), 2, GRAPH.pixels.shape[1]), np.float32)
    field = nbp.Field(means, means[..., 0].copy(), 1.0, bands, np.zeros(2, np.float32), 1.0)
    nbp.beliefs(GRAPH, field, np.random.default_rng(0))


def page_in(potentials: Potentials) -> None:
    """Spares the first plate the reading of the file."""
    cells = np.zeros((1, CELL[0] // 2, CELL[1] // 2), np.float32)
    resemblance(potentials, cells, ())
    observe(potentials, cells)


if __name__ == "__main__":
    warm_up()
