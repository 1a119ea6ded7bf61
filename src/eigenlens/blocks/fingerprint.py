"""A digest of all the source that a module's kernels can be made from, which names their cached machine code."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

# Top-level imports of our own modules: what comes after `from`, if anything, and what comes after `import`.
# Parsing the files in full would take fifteen times as long.
_IMPORT = re.compile(r"^(?:from (eigenlens[\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)
DIGEST_BYTES = 6  # short, as Windows limits the length of a path


@cache
def source_fingerprint(module: str) -> str:
    """Of a loaded module and of all ours that it imports, directly or not. Raises OSError if one has no source."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = _source_of(name)
            waiting += _imported_by(sources[name])
    return hashlib.blake2b(repr(sorted(sources.items())).encode(), digest_size=DIGEST_BYTES).hexdigest()


def _source_of(module: str) -> str:
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if path.suffix != ".py":
        raise FileNotFoundError(f"{module} has no source file")
    return path.read_text(encoding="utf-8")


def _imported_by(source: str) -> list[str]:
    candidates: list[str] = []
    for parent, imported in _IMPORT.findall(source):
        names = re.findall(r"[\w.]+", imported)
        candidates += [parent, *(f"{parent}.{name}" for name in names)] if parent else names
    return [name for name in candidates if name.partition(".")[0] == "eigenlens" and name in sys.modules]
