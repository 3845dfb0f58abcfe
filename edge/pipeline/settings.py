"""What a user can tell the core."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from edge.vision.formats import REGIONS


def _known_region(code: str) -> str:
    code = {"uk": "gb"}.get(code := code.strip().lower(), code)
    if code not in REGIONS:
        raise ValueError(f"unknown region {code!r}; the regions are {', '.join(REGIONS)}")
    return code


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """The `[reading]` table of docs/configure.md."""

    report_at: float = Field(default=0.5, gt=0, le=1)
    sure_at: float = Field(default=0.9, gt=0, le=1)
    regions: tuple[Annotated[str, AfterValidator(_known_region)], ...] = ()
    search_px: int = Field(default=960, ge=160, le=8192)
    still_s: float = Field(default=3.0, gt=0)
    occlusion_s: float = Field(default=6.0, gt=0)
    restore: Literal["none", "nbp", "all"] = "all"
    nbp_ms: float = Field(default=40.0, gt=0, le=10_000)
    models: Path | None = None

    @model_validator(mode="after")
    def _thresholds_in_order(self) -> Self:
        if self.report_at > self.sure_at:
            raise ValueError(f"report_at ({self.report_at}) is above sure_at ({self.sure_at})")
        return self
