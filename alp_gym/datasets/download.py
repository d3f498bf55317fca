"""Downloading a public set once, into the user's cache."""

import hashlib
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pooch

from alp_gym.datasets.public import PUBLIC_SETS
from alp_gym.support.atomic import replacing
from alp_gym.support.errors import InputError
from alp_gym.support.folders import CACHE_VARIABLE, cache_folder

ORIGIN = "https://raw.githubusercontent.com"
MIRROR_VARIABLE = "ALP_GYM_MIRROR"
_TIMEOUT_SECONDS = 30


class Files(NamedTuple):
    items: Path
    answers: Path


def fetch(name: str) -> Files:
    """The set's tables in the cache. The published files, which name the workers, are not kept."""
    public = PUBLIC_SETS[name]
    folder = cache_folder() / "recorded" / name
    files = Files(folder / "items.csv", folder / "answers.csv")
    if all(map(Path.is_file, files)) and checksum(*map(Path.read_bytes, files)) == public.checksum:
        return files

    base = (os.environ.get(MIRROR_VARIABLE) or ORIGIN).rstrip("/")
    print(f"Downloading {name!r} to {folder}. Credit: {public.credit}.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            _download(name, f"{base}/{file}", Path(scratch, str(n))) for n, file in enumerate(public.files)
        ]
        changed = f"the files of {name!r} at {base} are not the published ones"
        try:
            tables = [
                table.to_csv(index=False, lineterminator="\n").encode() for table in public.build(*paths)
            ]
        except (KeyError, ValueError) as error:
            raise InputError(f"{changed}: {error!r:.100}") from None
    if checksum(*tables) != public.checksum:
        raise InputError(f"{changed}: their tables have the checksum {checksum(*tables)}")
    try:
        for path, table in zip(files, tables, strict=True):
            with replacing(path) as file:
                file.write(table)
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Set {CACHE_VARIABLE} to another folder"
        ) from None
    return files


def checksum(*tables: bytes) -> str:
    return hashlib.sha256(b"".join(tables)).hexdigest()


def _download(name: str, url: str, path: Path) -> Path:
    try:
        pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)(url, str(path), None)
    except OSError as error:
        response = getattr(error, "response", None)
        cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise InputError(
            f"cannot download {name!r} from {url} ({cause}). It needs the internet once. Otherwise, set "
            f"{CACHE_VARIABLE} to a copy of another machine's cache, or {MIRROR_VARIABLE} to a mirror"
        ) from None
    return path
