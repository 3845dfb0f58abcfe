"""Names for the kinds of array that pass between modules."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]
"""Eight-bit pixels: `(height, width)` grey or `(height, width, 3)` BGR."""

Floats = NDArray[Any]

Quad = NDArray[Any]
"""`(4, 2)` corners as x, y, clockwise from the top left. Pixel (0, 0) covers 0 to 1."""

Indices = NDArray[Any]
