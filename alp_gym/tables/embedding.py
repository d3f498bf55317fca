"""Embedding texts on the CPU, with an ONNX model from the Hugging Face hub or from a folder."""

import hashlib
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from alp_gym.support.commands import import_extra
from alp_gym.support.errors import InputError
from alp_gym.support.folders import cache_folder

Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 256
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_TEXTS_AT_ONCE = 256
_LONGEST_TEXT = 40 * MAX_TOKENS


def pin_model(model: Any) -> str:
    """`NAME@VERSION`, which always means the same weights: a commit on the hub, or a folder's hash."""
    if model is True:
        return DEFAULT_MODEL
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"embed must be True, a model's name on the Hugging Face hub or a folder, not {model!r}"
        )
    if (folder := Path(model).expanduser()).is_dir():
        return f"{folder.resolve()}@{_hash(_files(folder))}"
    if re.fullmatch(r".+@(?:[0-9a-f]{16}|[0-9a-f]{40})", str(model)):
        return str(model)
    name, _, revision = str(model).partition("@")
    return f"{name}@{_download(name, revision or None).name}"


def embed_texts(texts: Sequence[str], pinned_model: str) -> Vectors:
    """A vector of length 1 for each text. Each is computed once, and then kept in the user's cache."""
    keys = [hashlib.sha256(f"{pinned_model}\n{text}".encode(errors="replace")).digest() for text in texts]
    vectors = _stored(set(keys))
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
        embed, waiting = _load(pinned_model), list(missing)
        progress = tqdm(desc="Embedding", total=len(waiting), unit=" texts", delay=0.5)
        with progress, ThreadPoolExecutor(joblib.cpu_count()) as threads:
            for start in range(0, len(waiting), _TEXTS_AT_ONCE):
                part = waiting[start : start + _TEXTS_AT_ONCE]
                made = dict(zip(part, threads.map(embed, map(missing.get, part)), strict=True))
                _store(made)
                vectors |= made
                progress.update(len(part))
    return np.frombuffer(b"".join(vectors[key] for key in keys), "<f4").reshape(len(keys), -1)


@lru_cache(maxsize=1)
def _load(pinned_model: str) -> Callable[[Any], bytes]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime, tokenizers = import_extra("onnxruntime", "embed"), import_extra("tokenizers", "embed")
    name, _, version = pinned_model.rpartition("@")
    files = _files(Path(name) if Path(name).is_absolute() else _download(name, version))
    if Path(name).is_absolute() and _hash(files) != version:
        raise InputError(f"the model in {name} has changed since it embedded the earlier texts. Restore it")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = runtime.InferenceSession(files[0], options, ["CPUExecutionProvider"])
        tokenizer = tokenizers.Tokenizer.from_file(str(files[1]))
    except Exception as error:  # Neither library has a class for its errors.
        raise InputError(f"cannot load the model {name}: {error}") from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    inputs = [entry.name for entry in session.get_inputs()]
    by_first_token = len(files) > 2 and json.loads(files[2].read_bytes()).get("pooling_mode_cls_token")

    def embed(text: Any) -> bytes:
        """As fast as a batch, in which a quantized model lets the texts affect each other's vectors."""
        ids = np.array(
            [tokenizer.encode(text[:_LONGEST_TEXT].encode(errors="replace").decode()).ids], np.int64
        )
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = np.atleast_2d(session.run(None, {name: feeds[name] for name in inputs})[0][0])
        vector = tokens[0] if by_first_token else tokens.mean(axis=0)
        return (vector / np.linalg.norm(vector)).astype("<f4").tobytes()

    if not set(inputs) <= {"input_ids", "attention_mask", "token_type_ids"}:
        raise InputError(f"{name} is no model of text embeddings: it takes {', '.join(inputs)}")
    return embed


def _files(folder: Path) -> list[Path]:
    """The weights, the tokenizer and, if the model says, how its tokens are pooled."""
    weights = [folder / file for file in _WEIGHTS if (folder / file).is_file()]
    if not weights or not (folder / _TOKENIZER).is_file():
        raise InputError(f"a model needs {_TOKENIZER} and onnx/model.onnx, and {folder} lacks one of them")
    return [weights[0], *(folder / file for file in (_TOKENIZER, _POOLING) if (folder / file).is_file())]


def _hash(files: list[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def _download(name: str, version: str | None) -> Path:
    """The model's folder in the hub's cache, which is named by its commit."""
    hub = import_extra("huggingface_hub", "embed")
    for weights in _WEIGHTS[:2]:
        try:
            files = [_TOKENIZER, weights, _POOLING]
            cached = [hub.try_to_load_from_cache(name, file, revision=version) for file in files[:2]]
            if all(isinstance(path, str) for path in cached) and Path(cached[0]).parent.name == version:
                return Path(cached[0]).parent
            folder = Path(hub.snapshot_download(name, revision=version, allow_patterns=files))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"{name!r} is no folder, and the Hugging Face hub did not give it: {cause}"
            ) from None
        if (folder / weights).is_file():
            break
    return folder


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache_folder() / "embeddings.sqlite", timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors_v1 (key BLOB PRIMARY KEY, vector BLOB)")
        yield database


def _stored(keys: set[bytes]) -> dict[bytes, bytes]:
    """A cache that is full or damaged costs only time."""
    with suppress(OSError, sqlite3.Error), _cache() as database:
        query = "SELECT key, vector FROM vectors_v1 WHERE key = ?"
        return dict(row for key in keys for row in database.execute(query, [key]))
    return {}


def _store(vectors: dict[bytes, bytes]) -> None:
    with suppress(OSError, sqlite3.Error), _cache() as database:
        database.executemany("INSERT OR IGNORE INTO vectors_v1 VALUES (?, ?)", vectors.items())
