import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.vision.geometry import Box, shrink, unwarp

boxes = st.builds(Box, *[st.integers(-50, 50)] * 2, *[st.integers(1, 80)] * 2)


@given(boxes, boxes)
def test_overlap_is_a_symmetric_share(a, b):
    assert 0 <= a.overlap(b) == b.overlap(a) <= 1
    assert a.overlap(a.grown(0.5, 0.5)) == 1


def test_unwarping_a_rectangle_at_its_own_size_is_a_crop():
    image = np.random.default_rng(0).integers(0, 256, (40, 60), np.uint8)
    assert np.array_equal(unwarp(image, Box(5, 7, 30, 20).corners, 30, 20), image[7:27, 5:35])


def test_fine_stripes_turn_grey_rather_than_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 400))
    for small in (
        shrink(stripes, 0.13, 0.13),
        unwarp(stripes, Box(9, 9, 700, 300).corners, 64, 32),
    ):
        assert np.abs(small.astype(int) - 128).max() < 20
