"""Ids that two files spell differently in one regular way: with a folder, an extension, a prefix or an ending."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

_EXTENSION = re.compile(r"(\.[A-Za-z][A-Za-z\d]{0,5})+$")
_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=^X)(?=\d)")
_COMPARED_IDS, _LONGEST_ID = 200, 120


class Trimming(NamedTuple):
    """What to take off one file's ids to get the other's."""

    prefix: str = ""
    ending: str = ""
    is_path: bool = False

    def of(self, name: str) -> str:
        return _file_name(name, self.is_path).removeprefix(self.prefix).removesuffix(self.ending)


NO_TRIMMING = Trimming()


def find_trimming(longer: Collection[str], shorter: Collection[str]) -> tuple[Trimming, int]:
    """The one that joins most of these ids while keeping them apart, and how many it joins. It may join none."""
    tried = Counter(trimming for name in sorted(longer)[:_COMPARED_IDS] for trimming in set(_ways(name, shorter)))
    for trimming, _ in sorted(tried.items(), key=lambda item: (-item[1], item[0]))[:3]:
        trimmed = set(map(trimming.of, longer))
        joined = len(trimmed.intersection(shorter))
        if len(trimmed) == len(longer) and joined >= max(2, 0.8 * min(len(longer), len(shorter))):
            return trimming, joined
    return NO_TRIMMING, 0


def _file_name(name: str, is_path: bool) -> str:
    return _EXTENSION.sub("", re.split(r"[/\\]", name)[-1]) if is_path else name


def _ways(name: str, wanted: Collection[str]) -> Iterator[Trimming]:
    for is_path in False, True:
        text = _file_name(name, is_path)
        cuts = sorted({0, len(text), *(cut.start() for cut in _BOUNDARY.finditer(text[:_LONGEST_ID]))})
        for at, start in enumerate(cuts):
            for stop in cuts[at + 1 :]:
                if text[start:stop] in wanted and text[start:stop] != name:
                    yield Trimming(text[:start], text[stop:], is_path)
