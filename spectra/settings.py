"""Types for the settings of stations and recipes that describe spectra."""

from typing import Annotated

from pydantic import BeforeValidator

from specvigil.spectra.spectrum import Unit
from specvigil.spectra.units import standard_unit

# An axis unit, which may also be spelled as `cm-1` or `nanometres`.
UnitSetting = Annotated[Unit, BeforeValidator(lambda word: standard_unit(str(word)))]
