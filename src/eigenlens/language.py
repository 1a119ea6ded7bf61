"""Which language to speak."""

import locale
import os
import sys

from eigenlens.findings import Language


def language(chosen: Language | None = None) -> Language:
    """The chosen language, or else Chinese under a Chinese locale and English under any other."""
    if chosen:
        return chosen
    settings = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), locale.getlocale()[0] if sys.platform == "win32" else None) or ""
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
