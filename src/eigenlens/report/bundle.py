"""Vega, Vega-Lite and Vega-Embed as one script. Making it takes longer than a small analysis, so it is made once.

The package's build runs this file on its own, which is why it imports nothing from eigenlens.
"""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

VEGA_LITE = "6.1"
PACKAGED = Path(__file__).parent / "templates" / "vega.js"
LICENCES = PACKAGED.with_name("vega-licences.txt")  # which must go wherever the script goes


def make_bundle() -> str:
    import vl_convert

    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;", vl_version=VEGA_LITE)
    return f"/*\n{LICENCES.read_text(encoding='utf-8')}*/\n{script}"


@cache
def vega_bundle() -> str:
    """The copy made when the package was built or, in a bare checkout, the one in the user's cache."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "eigenlens")
    cached = folder / f"vega-lite-{VEGA_LITE}-licensed.js"
    for path in (PACKAGED, cached):
        with suppress(OSError):
            return path.read_text(encoding="utf-8")
    bundle = make_bundle()
    with suppress(OSError):  # with nowhere to keep it, every run makes its own
        folder.mkdir(parents=True, exist_ok=True)
        draft = cached.with_suffix(f".{os.urandom(4).hex()}")
        draft.write_text(bundle, encoding="utf-8")
        draft.replace(cached)
    return bundle
