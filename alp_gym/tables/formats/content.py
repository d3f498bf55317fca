"""A text file's content as UTF-8, however it is compressed or encoded."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from charset_normalizer import from_bytes

from alp_gym.support.errors import InputError
from alp_gym.tables.limits import MAX_BYTES
from alp_gym.tables.names import listing

_HELD_UNCOUNTED = 2**28
_CHUNK = 2**20
_EXCEL_ENCODINGS = ["utf_16", "cp1252"]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"the archive must hold one table, and it holds {listing(names) or 'nothing'}")
        return archive.open(names[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


def read_content(path: Path) -> bytes:
    content = _decompressed(path) if path.suffix.lower() in DECOMPRESSORS else path.read_bytes()
    try:
        # Left to judge valid UTF-8, the library takes some short files for Windows-1252.
        content.isascii() or content.decode()
    except UnicodeDecodeError:
        match = from_bytes(content, cp_isolation=_EXCEL_ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise InputError(
                'the text is not UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8"'
            ) from None
        return str(match).encode()
    return content


def _decompressed(path: Path) -> bytes:
    """A large file is measured before it is held in memory."""
    decompress = DECOMPRESSORS[path.suffix.lower()]
    chunks, size = [], 0
    with decompress(path) as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            if size > MAX_BYTES:
                raise InputError(f"too many bytes once decompressed: the limit is {MAX_BYTES:,}")
            if size <= _HELD_UNCOUNTED:
                chunks.append(chunk)
    if size <= _HELD_UNCOUNTED:
        return b"".join(chunks)
    chunks.clear()
    with decompress(path) as file:
        return bytes(file.read(size))
