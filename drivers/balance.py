"""A balance that speaks Mettler's MT-SICS or Sartorius's SBI. It is never zeroed or tared."""

import math
import re
from typing import Literal

from pydantic import Field

from specvigil.common.quantities import LEAST_WATER_PCT
from specvigil.drivers.driver import Driver, InstrumentError, SampleError
from specvigil.drivers.serial_line import SerialLine, SerialSettings
from specvigil.spectra.jumps import StepFilter
from specvigil.spectra.spectrum import Spectrum

GRAMS = {"g": 1, "kg": 1e3, "mg": 1e-3, "ug": 1e-6, "ct": 0.2, "lb": 453.59237, "oz": 28.349523125}
UNITS = {"mass_g": "g", "water_pct": "%"}
MOVING = "the weight is not stable"
LONGEST_LINE = 80
SICS_WEIGHT = re.compile(r"S ([SD]) +(-?\d+(?:\.\d+)?) +(\S+)")
# Fixed columns, so that the tail of a line can never pass for a whole one. A balance that is
# verified for trade puts its last digit in brackets.
SBI_WEIGHT = re.compile(r"(?:[A-Z][ -~]{5}| {6})?([-+ ])([ \d.,\[]{8}\d)[ \]]([ -~]{3})")
SBI_STATUS = re.compile(
    r"(?=Stat|\s*\S|\s{14})(?:Stat)?\s*"
    r"(High|HH?|Low|LL?|Err.*|ERR.*|(?:APP|DIS|PRT)\.ERR?.*|Cal.*|C|--|)\s*"
)
STATUS_WORDS = {
    "S +": "is overloaded",
    "High": "is overloaded",
    "H": "is overloaded",
    "S -": "is underloaded: check its pan",
    "Low": "is underloaded: check its pan",
    "L": "is underloaded: check its pan",
    "S I": "is busy",
    "": "shows no weight at present",
    "EL": "cannot weigh at present",
}


class BalanceSettings(SerialSettings):
    """A balance's protocol and serial line, and the specimen's dry mass."""

    protocol: Literal["mt-sics", "sbi"]
    # Unset, these four are the maker's defaults.
    baud: int | None = Field(None, ge=150)
    data_bits: Literal[7, 8] | None = None
    parity: Literal["none", "even", "odd"] | None = None
    handshake: Literal["none", "hardware", "software"] | None = None
    dry_mass_g: float | None = Field(None, gt=0)
    max_step: float | None = Field(None, gt=0)  # grams


class Balance(Driver[BalanceSettings]):
    """Asks a balance for its present weight, and gives the mass and the water content."""

    schema = BalanceSettings
    _line: SerialLine | None = None
    _sbi_unit = ""  # SBI leaves the unit out while the weight moves

    @classmethod
    def readings(cls, settings: BalanceSettings) -> list[str]:
        return ["mass_g", "water_pct"] if settings.dry_mass_g else ["mass_g"]

    @classmethod
    def units(cls, settings: BalanceSettings) -> dict[str, str]:
        return {name: UNITS[name] for name in cls.readings(settings)}

    @classmethod
    def names_samples(cls, settings: BalanceSettings) -> bool:
        return False

    @property
    def deadline(self) -> float:
        return 30 + 10 * self.settings.timeout

    def open(self) -> str:
        settings = self.settings
        sbi = settings.protocol == "sbi"
        handshake = settings.handshake or ("hardware" if sbi else "none")
        self._sbi_unit = ""
        self._filter = StepFilter(settings.max_step or math.inf)
        self._line = SerialLine(
            settings,
            settings.baud or (1200 if sbi else 9600),
            bytesize=settings.data_bits or (7 if sbi else 8),
            parity=(settings.parity or ("odd" if sbi else "none"))[0].upper(),
            rtscts=handshake == "hardware",
            xonxoff=handshake == "software",
        )
        # A balance answers in order, so any late weight comes before its name and is dropped here.
        line = self._ask(b"\x1bx1_" if sbi else b"I4")
        for _ in range(4):
            if name := _sbi_name(line) if sbi else _sics_name(line):
                self._line.drain(4 * LONGEST_LINE)
                return f"{name} on {settings.port}"
            line = self._read_line()
        raise self._unintelligible(line)

    def acquire(self) -> Spectrum:
        if self.settings.protocol == "sbi":
            value, unit, moving = self._weigh_by_sbi()
        else:
            value, unit, moving = self._weigh_by_sics()
        if unit not in GRAMS:
            raise SampleError(f"the balance weighs in {unit!r}. Set it to grams")
        readings = {"mass_g": self._filter(value * GRAMS[unit])}
        doubts = [MOVING] if moving else []
        if (dry := self.settings.dry_mass_g) and not self.in_run:
            readings["water_pct"] = 100 * (readings["mass_g"] - dry) / dry
            if readings["water_pct"] < LEAST_WATER_PCT:
                raise SampleError(
                    f"the balance reads {readings['mass_g']:g} g, less than the dry mass. "
                    "Check the specimen, the tare and `dry_mass_g`"
                )
        held = self._filter.doubt("the mass")
        reading_doubts = dict.fromkeys(readings, held) if held else {}
        return Spectrum(readings=readings, doubts=tuple(doubts), reading_doubts=reading_doubts)

    def close(self) -> None:
        if self._line:
            self._line.close()
            self._line = None

    def _weigh_by_sics(self) -> tuple[float, str, bool]:
        line = self._ask(b"SI").strip()  # S would wait for a stability that wetting never reaches
        if line in STATUS_WORDS:
            raise SampleError(f"the balance {STATUS_WORDS[line]}")
        if not (weight := SICS_WEIGHT.fullmatch(line)):
            raise self._unintelligible(line)
        return float(weight[2]), weight[3], weight[1] == "D"

    def _weigh_by_sbi(self) -> tuple[float, str, bool]:
        line = self._ask(b"\x1bP")
        if status := SBI_STATUS.fullmatch(line):
            word = status[1].strip()
            raise SampleError(f"the balance {STATUS_WORDS.get(word, f'shows {word!r}')}")
        if not (weight := SBI_WEIGHT.fullmatch(line)):
            raise self._unintelligible(line)
        digits = weight[2].replace("[", "").replace(",", ".").strip()
        if not re.fullmatch(r"\d+(\.\d+)?", digits):
            raise self._unintelligible(line)
        unit = weight[3].strip()
        self._sbi_unit = unit or self._sbi_unit
        if not self._sbi_unit:
            raise SampleError("the balance has not been stable yet, so its unit is unknown")
        return float(weight[1] + digits), self._sbi_unit, not unit

    def _ask(self, command: bytes) -> str:
        assert self._line
        if self._line.waiting():  # somebody pressed Print
            self._line.drain(16 * LONGEST_LINE)
        self._line.write(command + b"\r\n")
        return self._read_line()

    def _read_line(self) -> str:
        assert self._line
        line = self._line.read(LONGEST_LINE, until=b"\n").decode("ascii", "replace")
        if not line.endswith("\r\n"):
            raise self._unintelligible(line)
        return line[:-2]

    def _unintelligible(self, line: str) -> InstrumentError:
        return InstrumentError(
            f"{self.settings.port} answered {line[:30]!r}. Check that `protocol`, `baud`, "
            "`data_bits` and `parity` match the balance's menu"
        )


def _sics_name(line: str) -> str | None:
    found = re.search(r'I4 (?:A "(.*)"|I)$', line)
    return f"MT-SICS balance {found[1] or ''}".strip() if found else None


def _sbi_name(line: str) -> str | None:
    named = line.isascii() and line.isprintable() and re.search(r"[A-Z]{2}", line)
    if not named or SBI_WEIGHT.fullmatch(line) or SBI_STATUS.fullmatch(line):
        return None
    return f"SBI balance {' '.join(line.split())}"
