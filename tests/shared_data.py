"""Real data sets and R's results, which live beside the checkout. A test that needs them skips without them."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(*parts):
    path = SHARED.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"{'/'.join(parts)} is not beside the checkout")
    return path


def dataset(name):
    return shared_path("datasets", name)


def reference(name):
    return json.loads(shared_path("reference", f"{name}.json").read_text(encoding="utf-8"))
