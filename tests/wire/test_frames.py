import struct
import zlib
from contextlib import suppress

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import FrameError
from edge.wire import frames

SOUND = {"v": 1, "camera": "gate", "format": "gray8", "width": 4, "height": 2}


def decode(fields, image=bytes(8), max_pixels=10**6):
    header = frames.parse_header(frames.unpack_map(msgpack.packb(fields)))
    return frames.decode_image(header, image, max_pixels)


def test_unknown_keys_are_ignored():
    assert decode({**SOUND, "lens": [1, 2], 7: "x"}).shape == (2, 4)


@pytest.mark.parametrize(
    ("change", "fault", "words"),
    [
        ({"v": 2}, "malformed", "v:"),
        ({"camera": "a/b"}, "malformed", "camera"),
        ({"camera": "gate\n"}, "malformed", "camera"),
        ({"time_us": 1.5}, "malformed", "time_us"),
        ({"width": None}, "malformed", "needs width and height"),
        ({"width": -4}, "malformed", "width"),
        ({"format": "h264"}, "unknown_format", "'h264'"),
        ({"height": 3}, "wrong_size", "12 bytes, not 8"),
        ({"format": "nv12", "height": 3}, "wrong_size", "odd"),
        ({"width": 2**40, "height": 2**40}, "too_large", "limit"),
        ({"format": "jpeg"}, "undecodable", "JPEG"),
    ],
)
def test_each_fault_is_named(change, fault, words):
    with pytest.raises(FrameError, match=words) as caught:
        decode({**SOUND, **change})
    assert caught.value.fault == fault


def test_a_cut_jpeg_is_refused(jpeg):
    with pytest.raises(FrameError, match="cut short"):
        decode({**SOUND, "format": "jpeg"}, jpeg[: len(jpeg) // 2])


@pytest.mark.parametrize("side", [2000, 12_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header_alone(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    with pytest.raises(FrameError) as caught:
        decode({**SOUND, "format": "png"}, b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    assert caught.value.fault == "too_large"


values = st.none() | st.booleans() | st.integers(-9, 9) | st.floats() | st.text() | st.binary()


@given(st.dictionaries(st.sampled_from(list(frames.Header.model_fields)), values), st.binary())
def test_any_header_gives_a_picture_or_a_frame_error(change, image):
    with suppress(FrameError):
        assert decode({**SOUND, **change}, image).ndim == 2


@given(st.binary())
def test_any_bytes_give_a_map_or_a_frame_error(part):
    with suppress(FrameError):
        assert isinstance(frames.unpack_map(part), dict)


@given(place=st.integers(0, 700), byte=st.integers(0, 255))
def test_a_damaged_jpeg_gives_a_picture_or_a_frame_error(jpeg, place, byte):
    with suppress(FrameError):
        damaged = jpeg[:place] + bytes([byte]) + jpeg[place + 1 :]
        assert decode({**SOUND, "format": "jpeg"}, damaged).ndim == 2
