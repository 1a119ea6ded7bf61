"""Formulas written once, and shown as MathML on a page and as plain text in a terminal.

Browsers draw MathML themselves, so the page needs no typesetting library. No user's text enters a formula.
"""

import re

import numpy as np
from markupsafe import Markup

from eigenlens.arrays import Array
from eigenlens.report.page import Formula, Number

# A number, word or sign, then perhaps _subscript and ^superscript.
_TOKEN = re.compile(r"(?P<base>(?<![\w)])-?\d[\d.,]*(?:e[+-]\d+)?|[^\W\d_]+|\S)(?:_(?P<low>\w))?(?:\^(?P<high>\w))?")
_SIGNS = "+=⇒"  # a line may start with one
_BREAK = re.compile(rf"\s+(?=[{_SIGNS}] )")
_LOW = str.maketrans("0123456789ijk", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ")
_HIGH = str.maketrans("2T", "²ᵀ")


def figures(values: Array) -> list[Number]:
    """Four decimals each. Where that would show only zeros, or too many digits, powers of ten are used throughout."""
    numbers = np.ravel(values)
    largest = np.abs(numbers).max()
    style = "z.4f" if largest == 0 or 1e-2 <= largest < 1e10 else "z.4e"
    return [Number(format(number, style)) for number in numbers.tolist()]


def figure(value: float) -> str:
    return figures(np.array(value))[0]


def term(value: float) -> str:
    """A figure inside a sum or product."""
    return f"({figure(value)})" if figure(value).startswith("-") else figure(value)


def formula(*parts: str | Formula) -> Formula:
    """Text such as "v^T C v = λ_1", with fractions and columns in between."""
    # MathML does not wrap, so each stretch that may start a line is an element of its own.
    stretches: list[list[str | Formula]] = [[]]
    for part in parts:
        for piece in filter(None, _BREAK.split(part)) if isinstance(part, str) else [part]:
            if isinstance(piece, str) and piece.lstrip().startswith(tuple(_SIGNS)):
                stretches.append([])
            stretches[-1].append(piece)
    element = Markup('<math displaystyle="true" style="margin-block: .15em">{}</math>')
    return Formula(Markup("<wbr>").join(element.format(_row(*each).mathml) for each in stretches), _row(*parts).text)


def fraction(top: str, bottom: str) -> Formula:
    over, under = _row(top), _row(bottom)
    below = f"({under.text})" if " " in bottom else under.text
    return Formula(Markup("<mfrac>{}{}</mfrac>").format(over.mathml, under.mathml), f"{over.text} / {below}")


def column(values: Array, *, cut: bool = False) -> Formula:
    """A column vector. With `cut`, these are only its first entries."""
    cells = figures(values)
    downwards, across = ([*cells, "⋮"], [*cells, "…"]) if cut else (cells, cells)
    rows = Markup().join(Markup("<mtr><mtd><mn>{}</mn></mtd></mtr>").format(cell) for cell in downwards)
    return Formula(Markup('<mtable class="column">{}</mtable>').format(rows), f"[{', '.join(across)}]")


def _row(*parts: str | Formula) -> Formula:
    pieces = [part if isinstance(part, Formula) else _parsed(part) for part in parts]
    mathml = Markup("<mrow>{}</mrow>").format(Markup().join(piece.mathml for piece in pieces))
    return Formula(mathml, " ".join(piece.text for piece in pieces))


def _parsed(source: str) -> Formula:
    def plain(token: re.Match[str]) -> str:
        return token["base"] + (token["low"] or "").translate(_LOW) + (token["high"] or "").translate(_HIGH)

    return Formula(Markup().join(map(_scripted, _TOKEN.finditer(source))), _TOKEN.sub(plain, source))


def _scripted(token: re.Match[str]) -> Markup:
    """A symbol with its subscript and superscript, as MathML."""
    atoms = Markup().join(_atom(text) for text in token.groups() if text)
    scripts = ("sub" if token["low"] else "") + ("sup" if token["high"] else "")
    return Markup("<m{0}>{1}</m{0}>").format(scripts, atoms) if scripts else atoms


def _atom(text: str) -> Markup:
    if text[-1].isdigit():
        return Markup("<mn>{}</mn>").format(text)
    if text in _SIGNS:  # spaced as between two terms, even where it comes first
        return Markup('<mo form="infix" stretchy="false">{}</mo>').format(text)
    return Markup("<mi>{}</mi>" if text.isalpha() else '<mo stretchy="false">{}</mo>').format(text)
