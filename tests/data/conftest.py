import zlib

import numpy as np
import pytest
import soundfile
lazy import openpyxl


@pytest.fixture
def write_recordings(tmp_path):
    """Write different noise to each named file, and return their root directory."""

    def write(*names, seconds=0.1, rate=8000, channels=1, **options):
        for name in names:
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            samples = rng.uniform(-0.5, 0.5, (round(seconds * rate), channels))
            soundfile.write(path, samples, rate, **options)
        return tmp_path

    return write


@pytest.fixture
def write_file(tmp_path):
    """Write text, bytes, or {sheet: rows} as a workbook, and return the path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            workbook = openpyxl.Workbook(write_only=True)
            for title, rows in content.items():
                sheet = workbook.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            workbook.save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
