"""The `[library]` table of a recipe."""

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat


class LibrarySettings(BaseModel):
    """How the spectra of single gases are fitted to a sample."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    opaque: float = Field(1.2, gt=0, le=4)  # points with a higher absorbance are left out
    point_width: float = Field(1.0, gt=0, le=1000)  # in 1/cm: channels are averaged to this
    region_points: int = Field(64, ge=12, le=1024)
    bands: int | None = Field(None, ge=1, le=100)  # regions for each gas; None reads them all
    uncertainty: float = Field(0.06, ge=0, le=1)  # of the library as a whole, at 95 %
    cell: dict[str, FiniteFloat] = {}  # conditions to assume for a sample without readings
