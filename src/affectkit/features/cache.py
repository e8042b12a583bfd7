"""Results on disk, keyed by the content of their inputs, their settings and our own code."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xxhash
from platformdirs import user_cache_path
from pydantic import BaseModel
from safetensors import SafetensorError

from affectkit.io.bundle import read_bundle, write_bundle
from affectkit.io.scratch import is_writable

SUFFIX = ".affectkit-cache"
# Those that read a file or compute a value, extras included.
LIBRARIES = (
    *("numpy", "scipy", "numba", "pandas", "pyarrow", "scikit-learn", "torch"),
    *("mne", "edfio", "pyxdf", "pymatreader", "pywavelets", "bioread", "wfdb"),
    *("pillow", "av", "opencv-python-headless", "opencv-python", "dlib", "transformers"),
)


@dataclass(frozen=True)
class Cache:
    """A folder of entries, which several runs may share. Without a folder nothing is kept."""

    folder: Path | None = None

    def __post_init__(self) -> None:
        if self.folder:
            code_version()  # Otherwise every thread would work it out at once.

    @classmethod
    def default(cls) -> Self:
        if chosen := os.environ.get("AFFECTKIT_CACHE"):
            return cls(Path(chosen).absolute())
        folder = user_cache_path("affectkit").absolute()
        return cls(folder if is_writable(folder) else None)

    def entries(self) -> list[Path]:
        """Our files in the folder, those that a killed run left half written among them."""
        return [
            path for path in (self.folder.glob("*") if self.folder else ()) if path.suffix == SUFFIX
        ]

    def clear(self) -> None:
        for path in self.entries():
            path.unlink(missing_ok=True)

    def remember(self, key: Any, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the stored result for `key`, or compute and store it. See `digest` for keys."""
        if self.folder is None:
            return compute()
        path = self.folder / (digest([code_version(), key]) + SUFFIX)
        with suppress(OSError, SafetensorError):
            return read_bundle(path)
        result = compute()
        write_bundle(result, path)
        return result


def digest(value: Any) -> str:
    """Hash JSON values, settings, dataclasses, arrays, and files by their content."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, default=_essence).encode())


def contents(instance: Any) -> list[Any]:
    """A dataclass's values, with mappings as lists, since JSON allows only text as keys."""
    values = (getattr(instance, field.name) for field in fields(instance))
    return [list(value.items()) if isinstance(value, Mapping) else value for value in values]


def _essence(value: Any) -> Any:
    if isinstance(value, Path):
        if value.is_dir():
            return {path.name: path for path in sorted(value.iterdir()) if path.is_file()}
        if not value.exists():
            return None
        with value.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    if isinstance(value, np.ndarray) and value.dtype != object:
        raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return [value.shape, str(value.dtype), xxhash.xxh3_128_hexdigest(raw.data)]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return contents(value)
    if isinstance(value, pd.DataFrame):
        return pd.util.hash_pandas_object(value).to_numpy()
    return str(value)


@cache
def code_version() -> str:
    """A digest of our source and of the libraries that read and compute, so no entry goes stale."""
    return digest([installed_versions(LIBRARIES), sorted(Path(__file__).parents[1].rglob("*.py"))])


def installed_versions(libraries: Iterable[str]) -> dict[str, str]:
    versions = {}
    for name in libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
