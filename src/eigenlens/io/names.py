"""Names of columns as people type them in an option: several at once, or a range."""

import re
from collections.abc import Callable, Sequence

from eigenlens.io.cells import clean_text

_COMMA, _COLON = re.compile("[,，、]"), re.compile("[:：]")
_QUESTION_NUMBER = re.compile(r"((?:^|[,，:：] ?)\d+)、(?=\D)")  # as in 3、您的学历, where it parts no names


def split_names(typed: str, is_name: Callable[[str], bool] = lambda _: False) -> list[str]:
    """People type a,b for two names, also with a Chinese comma. But a name may hold a comma too."""
    text = clean_text(typed)
    if not _COMMA.search(text) or is_name(text):
        return [text]
    parts = _COMMA.split(_QUESTION_NUMBER.sub("\\1\0", text))
    return list(filter(None, (clean_text(part.replace("\0", "、")) for part in parts)))


def range_ends(text: str) -> list[tuple[str, str]]:
    """Each way to read the text as FIRST:LAST."""
    return [(text[: colon.start()].strip(), text[colon.end() :].strip()) for colon in _COLON.finditer(text)]


def between(names: Sequence[str], first: str, last: str) -> list[str]:
    """With both ends, whichever comes first."""
    start, stop = sorted((names.index(first), names.index(last)))
    return list(names[start : stop + 1])
