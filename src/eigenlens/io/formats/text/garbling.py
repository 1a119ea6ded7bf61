"""Whether decoded text looks garbled. This never changes the decoding: it only decides whether to ask.

Korean, Japanese and Big5 are not among the detected encodings. Measured on 300 made-up tables in each language, adding
them took short GB18030 tables from 96% right to 11%, and short Windows-1252 ones from 91% to 74%.
"""

import re

from eigenlens.findings import Finding

_SAMPLED_CHARACTERS = 4000
# Measured on those tables: 2 in 8,000 that were decoded rightly are asked about.
_FEWEST_SYLLABLES, _SYLLABLE_SHARE, _PLAIN_SHARE = 7, 0.96, 0.8
_FEWEST_RARE, _RARE_SHARE = 3, 0.25
_FEWEST_CROWDED, _CROWDED_SHARE = 6, 0.5
_N_FINALS, _N_VOWELS = 28, 21
# Their places in Unicode's order of Hangul. Chinese text read as Korean has as many of the others.
_TENSE_INITIALS, _PLAIN_FINALS = {1, 4, 8, 10, 13}, {0, 1, 4, 8, 16, 17, 19, 21}


def on_garbling(data: bytes, encoding: str) -> Finding | None:
    """`data` is the stretch of the file from which the encoding was detected."""
    if encoding not in ("gb18030", "cp1252"):
        return None
    text = data.decode(encoding, "ignore")
    words = (word for word in re.split(r'[\s,;"]+', text, flags=re.ASCII) if not word.isascii())
    sample = " ".join(dict.fromkeys(words))[:_SAMPLED_CHARACTERS]
    foreign = {character for character in sample if not character.isascii()}
    if encoding == "gb18030":
        is_garbled = _are_korean(foreign) or _are_rare_in_chinese(foreign)
    else:
        is_garbled = _is_crowded_with_accents(sample)
    params = {"encoding": encoding.upper(), "text": sample[:20]}
    return Finding("read_garbled", params, "problem") if is_garbled else None


def _are_korean(characters: set[str]) -> bool:
    """Korean's syllables have the bytes of everyday Chinese characters, but of only some."""
    letters = [letter.encode("gb18030").decode("euc_kr", "replace")[0] for letter in characters if letter.isalpha()]
    syllables = [letter for letter in letters if "가" <= letter <= "힣"]
    plain = sum(map(_is_plain, syllables))
    are_all_syllables = len(syllables) >= _SYLLABLE_SHARE * len(letters)
    return are_all_syllables and plain >= max(_FEWEST_SYLLABLES, _PLAIN_SHARE * len(syllables))


def _is_plain(syllable: str) -> bool:
    start, final = divmod(ord(syllable) - ord("가"), _N_FINALS)
    return start // _N_VOWELS not in _TENSE_INITIALS and final in _PLAIN_FINALS


def _are_rare_in_chinese(characters: set[str]) -> bool:
    rare = sum(not _is_usual_in_chinese(character) for character in characters)
    return rare >= max(_FEWEST_RARE, _RARE_SHARE * len(characters))


def _is_usual_in_chinese(character: str) -> bool:
    """A symbol or a simplified character of GB2312, but not its kana, or one of Big5's everyday traditional ones."""
    is_kana = "\u3040" <= character <= "\u30ff"
    is_simplified = bool(character.encode("gb2312", "ignore")) and not is_kana
    return is_simplified or b"\xa1" <= character.encode("big5", "ignore") < b"\xc6\xa1"


def _is_crowded_with_accents(words: str) -> bool:
    """In a Western language most letters of a word are ASCII, and symbols such as ° or µ come singly."""
    crowded = sum(map(len, re.findall(r"(?:[^\0-\x7f][!-~]?){3,}", words)))
    return crowded >= max(_FEWEST_CROWDED, _CROWDED_SHARE * len(words.replace(" ", "")))
