import math

import numpy as np
import pytest

from edge import Settings
from edge.vision import ctc
from edge.vision.formats import ALPHABET
from edge.vision.fuse import fuse
from edge.vision.geometry import Box
from edge.vision.models import load_models
from edge.vision.read import Glimpse
from edge.vision.rectify import TextBlock

CALIBRATION = load_models().calibration.model_copy(update={"text": (0, 1, 0.4, 0), "familiar": 1.5})


def glimpse(*places, cut=False, width=120):
    """Each place is a character, or a dictionary of characters and their probabilities."""
    columns = np.zeros((32, 1 + len(ALPHABET)))
    columns[:, 0] = 1
    for index, place in enumerate(places):
        columns[2 * index, 0] = 0
        for char, p in (place if isinstance(place, dict) else {place: 1}).items():
            columns[2 * index, 1 + ALPHABET.index(char)] = p
    box = Box(0, 0, width, width / 5)
    block, crop = TextBlock(box.corners, 1, 9.0), np.zeros((4, 4), np.uint8)
    return Glimpse(
        box, block, columns, ctc.likeliest(columns), 1.0, cut, box, crop, box, (480, 640)
    )


def verdict(*glimpses, **settings):
    return fuse(glimpses, CALIBRATION, Settings(**settings).favoured)


def test_frames_that_each_err_in_another_place_give_the_right_text():
    doubt = lambda right, wrong: {right: 0.4, wrong: 0.6}  # noqa: E731
    fused = verdict(
        glimpse(doubt("B", "8"), "C", "5"),
        glimpse("B", doubt("C", "G"), "5"),
        glimpse("B", "C", doubt("5", "S")),
    )
    assert fused.text == "BC5"


def test_many_frames_with_one_doubt_do_not_multiply_into_certainty():
    view = glimpse("A", {"B": 0.65, "8": 0.35}, "1")
    assert verdict(view).confidence == pytest.approx(0.65, abs=0.01)
    assert verdict(view).confidence < verdict(*[view] * 16).confidence < 0.9


def test_frames_that_flatly_disagree_are_not_sure():
    assert verdict(*[glimpse(*"AB12")] * 4, *[glimpse(*"AB13")] * 4).confidence < 0.8


def test_a_close_view_outweighs_distant_ones():
    far = glimpse("A", {"8": 0.7, "B": 0.3}, width=20)
    assert verdict(far, far, far, glimpse("A", {"8": 0.02, "B": 0.98})).text == "AB"


def test_views_of_a_part_do_not_outvote_the_whole():
    whole = glimpse(*"AB123CD")
    for part in (glimpse(*"AB123C", cut=True), glimpse(*"AB12")):
        assert verdict(whole, *[part] * 9).text == "AB123CD"


def test_a_plate_that_was_only_seen_cut_is_improbable():
    fused = verdict(glimpse(*"AB123", cut=True))
    assert fused.cut and fused.confidence < 0.5


def test_a_region_settles_look_alikes_but_not_clear_characters():
    assert verdict(glimpse({"0": 0.6, "O": 0.4}, *"KM1234"), regions=["br"]).text == "OKM1234"
    assert verdict(glimpse({"8": 0.99, "B": 0.01}, *"KM1234"), regions=["br"]).text == "8KM1234"


def test_with_no_region_any_known_format_settles_look_alikes():
    assert verdict(glimpse(*"K", {"0": 0.6, "O": 0.4}, *"M1A34")).text == "KOM1A34"


def test_a_pattern_of_ones_own_is_as_soft_as_a_region():
    doubtful, clear = (glimpse(*"ZZ", {"I": p, "1": 1 - p}, *"7Q") for p in (0.7, 0.99))
    assert verdict(doubtful).text == verdict(clear, formats=["zz-##@"]).text == "ZZI7Q"
    assert verdict(doubtful, formats=["zz-##@"]).text == "ZZ17Q"


def test_doubt_falls_on_the_disputed_character_and_its_rivals():
    fused = verdict(glimpse("A", {"B": 0.7, "8": 0.3}, "1"))
    confidences = [char.confidence for char in fused.chars()]
    assert confidences[1] < 0.72 < 0.99 < min(confidences[0], confidences[2])
    assert math.prod(confidences) == pytest.approx(fused.confidence, abs=1e-3)
    [rival] = fused.alternatives()
    assert (rival.text, rival.confidence) == ("A81", pytest.approx(0.3, abs=0.01))
