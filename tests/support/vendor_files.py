"""Builds small files in the instruments' formats, from the published layouts."""

import io
import struct

import numpy as np

ABSORBANCE, TRANSMITTANCE, SAMPLE_BEAM = 0x100F, 0x140F, 0x0407


def opus_parameters(**values):
    block = b""
    for name, value in values.items():
        if isinstance(value, str):
            kind, data = 2, value.encode() + b"\0" * (4 - len(value) % 4)
        else:
            kind = int(isinstance(value, float))
            data = struct.pack("<d" if kind else "<i", value)
        block += name.encode() + b"\0" + struct.pack("<hh", kind, len(data) // 2) + data
    return block + b"END\0\0\0\0\0"


def opus_spectrum(y, first=4000.0, last=3994.0, kind=ABSORBANCE, padding=(), **parameters):
    """A data block and its parameter block."""
    y = np.asarray(y, "<f4")
    stated = {
        "DPF": 1, "NPT": y.size, "FXV": first, "LXV": last, "CSF": 1.0, "MXY": float(y.max()),
        "MNY": float(y.min()), "DXU": "WN", "DAT": "21/02/2023", "TIM": "13:23:57.530 (GMT+1)",
    }  # fmt: skip
    data = y.tobytes() + np.asarray(padding, "<f4").tobytes()
    return [(kind, data), (kind + 0x10, opus_parameters(**stated | parameters))]


def opus(blocks, name=None):
    blocks = [*blocks, (0xA0, opus_parameters(SNM=name))] if name else blocks
    directory, body = struct.pack("<3i", 0x3400, 120, 24), b""
    for kind, data in blocks:
        directory += struct.pack("<3i", kind, len(data) // 4, 504 + len(body))
        body += data
    header = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622.0, 24, 40, len(blocks) + 1)
    return (header + directory).ljust(504, b"\0") + body


def _in_blocks(values):
    data = np.asarray(values, "<f4").tobytes()
    return data + bytes(-len(data) % 128)


def da_record(name, y, time=(11, 7, 2014, 15, 46, 27)):
    header = struct.pack("<hh10s3h", 0, 1, name.encode(), len(y), 400, 400 + 2 * len(y))
    return (header.ljust(64, b"\0") + struct.pack("<6h", *time)).ljust(128, b"\0") + _in_blocks(y)


def isi(records, constituents=(), deleted=()):
    """Records are (name, four values, references), on two segments of two points."""
    counts = len(records) - len(deleted), len(deleted), 4, len(constituents)
    header = struct.pack("<5H", 2, *counts).ljust(160, b"\0")
    header += struct.pack("<22H", 2, 2, 2, *[0] * 18, 1)
    header += struct.pack("<14f", 400, 1100, *[0] * 5, 2, 4, *[0] * 5)
    names = b"".join(name.encode().ljust(16, b"\0") for name in constituents)
    content = header.ljust(384, b"\0") + names.ljust(512, b"\0")
    for name, y, references in records:
        content += struct.pack("<13sH?", name.encode(), 0, name in deleted).ljust(256, b"\0")
        content += _in_blocks(y) + _in_blocks(references).ljust(128, b"\0")
    return content + bytes(16 * len(records))


def spc(subfiles, points, flags=0, exponent=-128, y_type=2, x=b"", order="<"):
    """Subfiles are (own exponent, own number of points, stored bytes)."""
    date = 2016 << 20 | 2 << 16 | 16 << 11 | 14 << 6 | 23
    version = 0x4B if order == "<" else 0x4C
    fields = flags, version, exponent, points, 400.0, 402.0, len(subfiles), 3, y_type, date
    content = struct.pack(f"{order}BBxbIddIBBxxI", *fields).ljust(512, b"\0") + x
    for own_exponent, own_points, data in subfiles:
        content += struct.pack(f"{order}xb14xI12x", own_exponent, own_points) + data
    return content


def old_spc(rows):
    """Rows of three whole numbers."""
    header = struct.pack("<BBhfffBB", 4 * (len(rows) > 1), 0x4D, 32, 3, 400, 402, 1, 2)
    content = header.ljust(224, b"\0")
    for row in rows:
        content += struct.pack("<xb30x", 32)
        content += b"".join(struct.pack("<hH", *divmod(value, 65536)) for value in row)
    return content


def jcamp(data, count, table="XYDATA=(X++(Y..Y))", **labels):
    stated = {
        "TITLE": "sample 1", "JCAMP-DX": "4.24", "XUNITS": "1/CM", "YUNITS": "ABSORBANCE",
        "FIRSTX": 1, "LASTX": count, "NPOINTS": count,
    }  # fmt: skip
    header = "".join(f"##{label}= {value}\n" for label, value in (stated | labels).items())
    return f"{header}##{table}\n{data}\n##END=\n"


def ocean(rows, pixels=3, date="Fri Aug 19 13:19:52 CDT 2016"):
    return (
        f"SpectraSuite Data File\n{'+' * 36}\nDate: {date}\n"
        f"Number of Pixels in Processed Spectrum: {pixels}\n"
        f">>>>>Begin Processed Spectral Data<<<<<\n{rows}\n>>>>>End Processed Spectral Data<<<<<\n"
    )


def xlsx(**sheets):
    """Each sheet is a list of rows, or a mapping from a cell's name to its value."""
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        if isinstance(rows, dict):
            for cell, value in rows.items():
                sheet[cell] = value
        else:
            for row in rows:
                sheet.append(row)
    workbook.save(content := io.BytesIO())
    return content.getvalue()


def asd(y, reference, version=b"as7", kind=1, taken=True, flags=0):
    header = bytearray(version.ljust(484, b"\0"))
    struct.pack_into("<6h", header, 160, 27, 46, 15, 11, 6, 114)
    struct.pack_into("<B4xffB4xH", header, 186, kind, 350, 2, 2, len(y))
    header[422] = flags
    content = bytes(header) + np.float64(y).tobytes()
    if reference is None:
        return content
    return content + struct.pack("<h16xH", -taken, 5) + b"panel" + np.float64(reference).tobytes()


def spa(y, unit=1, kind=17):
    header = bytearray(b"Spectral Data File\r\n".ljust(30, b"\0") + b"ore".ljust(530, b"\0"))
    struct.pack_into("<HI", header, 294, 2, 3_752_723_457)
    struct.pack_into("<HII6xHII", header, 304, 2, 560, 140, 3, 700, 4 * len(y))
    description = struct.pack("<4I2f", 3, len(y), unit, kind, 4000, 3994).ljust(140, b"\0")
    return bytes(header) + description + np.float32(y).tobytes()


def sed(headings, *rows, date="11/25/2014"):
    return (
        f"Comment: \nVersion: 2.2\nInstrument: PSR\nDetectors: 512,256,256\nDate: {date},{date}\n"
        f"Time: 15:40:00,15:46:27\nChannels: {len(rows)}\nData:\n{headings}\n"
    ) + "".join(f"{row}\n" for row in rows)


def sig(*rows):
    times = "time= 25.11.2014 15:40:00, 25.11.2014 15:46:27"
    return "\n".join(["/*** Spectra Vista SIG Data ***/", times, "data= ", *rows, ""])


def perkinelmer(*rows, unit="CM-1", signal="A"):
    header = ["PE IR  SPECTRUM  ASCII  PEDS  1.60", "-1", "a.asc", "14/11/25", "15:46:27.00", "#GR"]
    scale = [unit, signal, "1.0", "0.0", "4000.0", "-2.0", str(len(rows)), "8", "#DATA"]
    return "\n".join([*header, *scale, *rows, ""])


def nirscan(*rows):
    return (
        f"Method:,Column 1,,,\nHost Date-Time:,25/11/2014 @ 15:46:27,,,\n"
        f"Digital Resolution:,{len(rows)},,\nPGA Gain:,64,,\n"
        "Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)\n"
    ) + "".join(f"{row}\n" for row in rows)


def one_of_each():
    """A small file of each kind that states its own extent, by name."""
    y = np.float32([0.5, 0.25, 0.125, 1])
    own_axis = (0, 2, y.tobytes())
    return {
        "a.0": opus(opus_spectrum(y), "a"),
        "a.da": da_record("a", y),
        "a.cal": isi([("a", y, [1.5]), ("b", y, [2.5])], ["fat"]),
        "a.spc": spc([(0, 0, y.tobytes())] * 2, 4, flags=0x04),
        "b.spc": spc([own_axis] * 2, 0, flags=0xC4),
        "c.spc": old_spc([[1, -2, 70000]]),
        "a.jdx": jcamp("1A0J%Tj\n5A0B5T\n8 C", 8).encode(),
        "b.jdx": jcamp("1, 0.5; 2, 0.25", 2, "XYPOINTS=(XY..XY)").encode(),
        "a.asd": asd(y, y * 2),
        "a.spa": spa(y),
        "a.sed": sed("Wvl\tReflect. %", "350.0\t10.25", "351.0\t11.25", "352.0\t12.25").encode(),
        "a.asc": perkinelmer("4000.0\t0.125", "3998.0\t0.250", "3996.0\t0.375").encode(),
        "nirscan.txt": nirscan("900.5,0.25,87,49", "904.5,0.5,94,54", "908.5,0.75,99,58").encode(),
        "a.txt": ocean("400,1\t1,5\n400,2\t2,5\n400,3\t3,5").encode(),
    }
