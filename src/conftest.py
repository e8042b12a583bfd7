"""The examples in docstrings have `ak`, and write their files into a folder of their own."""

from pathlib import Path
from typing import Any

import pytest

import affectkit


@pytest.fixture(autouse=True)
def desk(doctest_namespace: dict[str, Any], tmp_path: Path, monkeypatch: Any) -> None:
    doctest_namespace["ak"] = affectkit
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFFECTKIT_CACHE", str(tmp_path.parent / "examples-cache"))
