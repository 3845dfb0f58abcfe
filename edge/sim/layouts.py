"""How each region's plates look."""

from dataclasses import dataclass, replace

Colour = tuple[int, int, int]
"""Blue, green, red."""

WHITE, BLACK, GREY = (240, 240, 240), (20, 20, 20), (175, 175, 175)
YELLOW, RED, BLUE, GREEN = (20, 195, 245), (35, 30, 170), (150, 55, 10), (50, 95, 15)
Scheme = tuple[Colour, Colour]
"""Ground, ink."""


@dataclass(frozen=True)
class Layout:
    size_mm: tuple[int, int] = (520, 112)
    text_height: float = 0.68
    """As a share of the plate's height."""
    text_middle: float = 0.5
    family: str = "din"
    schemes: tuple[Scheme, ...] = ((WHITE, BLACK),)
    bands: int = 1
    """Country bands: none, one on the left, or one on each side."""
    header: bool = False
    footer: bool = False
    pictorial: bool = False
    """Whether it may have artwork, stickers and a dealer's frame."""
    small_letters: bool = False
    """Letters are shorter than digits, and the last group is small and raised."""


_EUROPEAN = Layout()
_AMERICAN = Layout(
    (305, 152),
    text_height=0.46,
    text_middle=0.54,
    family="american",
    schemes=(
        *[(WHITE, ink) for ink in (BLACK, BLACK, BLUE, BLUE, BLUE, RED, RED, GREEN)],
        *[(YELLOW, BLACK), (YELLOW, BLUE), (BLUE, YELLOW), (BLACK, WHITE), (GREEN, WHITE)],
    ),
    bands=0,
    header=True,
    footer=True,
    pictorial=True,
)
_MERCOSUR = Layout((400, 130), text_height=0.52, text_middle=0.61, bands=0, header=True)
_MIXED = ((WHITE, BLACK), (WHITE, BLACK), (YELLOW, BLACK), (BLACK, WHITE))

_LAYOUTS = {
    "ar": _MERCOSUR,
    "au": replace(_AMERICAN, size_mm=(372, 134), text_height=0.55, text_middle=0.44, header=False),
    "be": Layout(schemes=((WHITE, RED),)),
    "br": replace(_MERCOSUR, family="square", schemes=((GREY, BLACK), (GREY, BLACK), (RED, WHITE))),
    "ch": Layout(bands=0),
    "fr": Layout(bands=2),
    "gb": Layout(family="square", schemes=((WHITE, BLACK), (YELLOW, BLACK))),
    "in": Layout((500, 120), text_height=0.56, schemes=_MIXED),
    "it": Layout(bands=2),
    "nl": Layout(schemes=((YELLOW, BLACK),)),
    "ru": Layout(bands=0, small_letters=True),
    "us": _AMERICAN,
    "vn": Layout((470, 110), bands=0, schemes=(*_MIXED[:3], (BLUE, WHITE))),
}


def layout_of(region: str, rows: int) -> Layout:
    layout = _LAYOUTS.get(region, _EUROPEAN)
    if rows == 1:
        return layout
    return replace(
        layout, size_mm=(290, 190), text_height=0.76, text_middle=0.5, header=False, footer=False
    )
