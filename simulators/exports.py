"""Programs that save spectra into a folder: Vision for the XDS, and OPUS."""

import struct
from abc import abstractmethod
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from specvigil.simulators import gas, rock
from specvigil.simulators.device import Simulator
from specvigil.simulators.faults import Condition, Faults
from specvigil.spectra.spectrum import Floats

RECORDS_PER_FILE = 300


def da_record(number: int, name: str, time: datetime, absorbance: Floats) -> bytes:
    """Make one record of a Vision .da file, on the XDS's axis."""
    header = bytearray(128)
    struct.pack_into("<h10s3h", header, 2, number, name.encode(), len(absorbance), 400, 2500)
    clock = time.day, time.month, time.year, time.hour, time.minute, time.second
    struct.pack_into("<6h", header, 64, *clock)
    values = absorbance.astype("<f4").tobytes()
    return bytes(header) + values + bytes(-len(values) % 128)


def _parameters(**values: float | str) -> bytes:
    block = b""
    for name, value in values.items():
        if isinstance(value, str):
            kind, data = 2, value.encode("cp1252") + b"\0"
            data += bytes(-len(data) % 4)
        elif isinstance(value, int):
            kind, data = 0, struct.pack("<i", value)
        else:
            kind, data = 1, struct.pack("<d", value)
        block += struct.pack("<4s2h", name.encode(), kind, len(data) // 2) + data
    return block + b"END" + bytes(5)


def opus_file(name: str, time: datetime, absorbance: Floats) -> bytes:
    """Make an OPUS file with one absorbance block, on the gas cell's axis."""
    time = time.astimezone(UTC)
    blocks = {
        0x100F: absorbance[::-1].astype("<f4").tobytes(),
        0x101F: _parameters(
            DPF=1,
            NPT=len(absorbance),
            FXV=float(gas.AXIS[-1]),
            LXV=float(gas.AXIS[0]),
            CSF=1.0,
            MXY=float(absorbance.max()),
            MNY=float(absorbance.min()),
            DXU="WN",
            DAT=f"{time:%d/%m/%Y}",
            TIM=f"{time:%H:%M:%S}.{time.microsecond // 1000:03} (GMT+0)",
        ),
        0xA0: _parameters(SNM=name),
    }
    head = b"\x0a\x0a\xfe\xfe" + struct.pack(
        "<d6i", 920622.0, 24, 40, len(blocks) + 1, 0x3400, 120, 24
    )
    offset = 504
    for kind, block in blocks.items():
        head += struct.pack("<3i", kind, len(block) // 4, offset)
        offset += len(block)
    return head.ljust(504, b"\0") + b"".join(blocks.values())


class Exporter(Simulator):
    """Saves a spectrum every `interval` seconds. It writes in two parts, as a real program may."""

    def __init__(self, folder: Path, interval: float, faults: Faults | None, seed: int) -> None:
        super().__init__(faults)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.interval = folder, interval
        self.measured: deque[Floats] = deque(maxlen=100)
        self.random = np.random.default_rng(seed)
        self._count = self._number = 0
        self._file: Path | None = None

    @abstractmethod
    def measure(self, count: int, condition: Condition) -> tuple[Floats, bytes]:
        """Measure one spectrum, and give it with its bytes in the file."""

    @abstractmethod
    def file_name(self, number: int) -> str:
        """Name the file of this number."""

    def is_full(self, count: int) -> bool:
        """Whether a new file is begun after so many spectra."""
        return True

    def step(self) -> None:
        self.export()
        self.pause(self.interval)

    def export(self) -> None:
        """Measure and save one spectrum."""
        condition = self.faults.next()
        fault = condition.fault
        if fault in ("hang", "disconnect"):  # seen from the folder, both are a silence
            self.pause(self.faults.delay)
            return
        while self._file is None:
            self._number += 1
            file = self.folder / self.file_name(self._number)
            self._file = None if file.exists() else file
        y, data = self.measure(self._count, condition)
        self._count += 1
        damaged = fault in ("garbage", "babble", "short")
        if fault == "short":
            data = self.faults.spoil(data, fault)
        elif damaged:  # these formats have no checksum, so only damage to their structure can show
            data = self.faults.noise(len(data))
        else:
            self.measured.append(y)
        with self._file.open("ab", buffering=0) as stream:
            stream.write(data[: len(data) // 2])
            self._stopping.wait(self.faults.delay if fault == "late" else 0.002)
            stream.write(data[len(data) // 2 :])
        if damaged or self.is_full(self._count):
            self._file = None


class VisionExporter(Exporter):
    """Scans the rock's points in turn, and appends each scan to a .da file."""

    def __init__(
        self,
        folder: Path,
        block: rock.Rock,
        interval: float,
        faults: Faults | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(folder, interval, faults, seed)
        self.block = block

    def settings(self) -> dict[str, object]:
        points = {point: f"{point}*" for point in rock.POINTS}
        return {"driver": "xds", "path": str(self.folder.absolute()), "points": points}

    def file_name(self, number: int) -> str:
        return f"rock{number:04}.da"

    def is_full(self, count: int) -> bool:
        return count % RECORDS_PER_FILE == 0

    def measure(self, count: int, condition: Condition) -> tuple[Floats, bytes]:
        turn, index = divmod(count, len(rock.POINTS))
        point, height = list(rock.POINTS.items())[index]
        y = rock.scan(self.block.water_pct(height), self.random, rock.AXIS + condition.shift)
        y = np.maximum(y - np.log10(max(condition.lamp, 1e-6)), 0)
        name = f"{point}{turn % 10_000:04}"
        return y, da_record(count % RECORDS_PER_FILE + 1, name, datetime.now(), y)


class OpusExporter(Exporter):
    """Saves the gas stream's spectra as gas.1, gas.2, and so on."""

    def __init__(
        self,
        folder: Path,
        stream: gas.GasSource,
        interval: float,
        faults: Faults | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(folder, interval, faults, seed)
        self.stream = stream
        self._background = gas.single_beam({}, self.random)

    def settings(self) -> dict[str, object]:
        return {"driver": "opus-folder", "path": str(self.folder.absolute())}

    def file_name(self, number: int) -> str:
        return f"gas.{number}"

    def measure(self, count: int, condition: Condition) -> tuple[Floats, bytes]:
        mixture = self.stream.ppm() if self.view == "sample" else {}
        beam = condition.lamp * gas.single_beam(mixture, self.random, condition.shift)
        y = gas.ratio(np.minimum(beam, 1.5), self._background)
        return y, opus_file(f"gas{count + 1}", datetime.now(UTC), y)
