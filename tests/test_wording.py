"""One word for each thing, the customary rules, and numbers as people write them."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import eigenlens
from eigenlens.catalogue import METHODS
from eigenlens.cli import main
from eigenlens.cli.messages.translating import topics, translations
from eigenlens.findings import phrase, phrases, without_exponent

PACKAGE = Path(eigenlens.__file__).parent

# The wrong word, the right one, and what in the English or the phrase's code makes an exception.
WRONG_WORDS = [
    (r"特征(?!值|向量|脸|空间|方程)", "变量", None),
    (r"指标", "变量", r"indicator|composite|reverse"),
    (r"(?<!主)成分(?!矩阵|得分系数)", "主成分", None),
    (r"方差占比|方差比例|解释率|累计方差|累积", "方差贡献率 or 累计贡献率", None),
    (r"特征根", "特征值", None),
    (r"随[^，。；]*增大(?<!而增大)(?!而)", "随 X 增大而增大", None),
    (r"载荷", "特征向量系数", r"rotat|varimax|promax|oblimin|square root|√|sqrt"),
]
# The loadings of these are eigenvectors times the roots of their eigenvalues.
SCALED_LOADINGS = ("topics/", "matrices/")


def chinese_phrases():
    """Each phrase's place, its English and its Chinese."""
    english = phrases("en")
    for file in [*PACKAGE.glob("locales/zh/*.toml"), *PACKAGE.rglob("words/zh.toml")]:
        for code, chinese in tomllib.loads(file.read_text(encoding="utf-8")).items():
            yield file.relative_to(PACKAGE).as_posix(), f"{code} {english.get(code, '')}", chinese
    for topic in topics():
        for sentence, chinese in translations(topic).items():
            yield f"cli/messages/zh/{topic}.toml", sentence, chinese


@pytest.mark.parametrize(("wrong", "right", "exception"), WRONG_WORDS, ids=range(len(WRONG_WORDS)))
def test_chinese_has_one_word_for_each_thing(wrong, right, exception):
    found = [
        f"{place}: {chinese}"
        for place, english, chinese in chinese_phrases()
        if re.search(wrong, chinese)
        and not (exception and re.search(exception, f"{place} {english}", re.IGNORECASE))
        and not (wrong == "载荷" and place.startswith(SCALED_LOADINGS))
    ]
    assert found == [], f"Write {right}."


def table_with_shares(shares):
    rows = np.random.default_rng(0).standard_normal((60, len(shares)))
    return np.linalg.qr(rows - rows.mean(axis=0))[0] * np.sqrt(shares)


def test_the_rule_of_85_percent_stands_beside_that_of_90(tmp_path):
    X = table_with_shares([0.6, 0.27, 0.08, 0.05])
    analysis = eigenlens.analyze(X, scale="none", lang="zh")
    rules = analysis.to_dict()["rules"]
    assert (rules["cumulative-85"]["k"], rules["cumulative"]["k"]) == (2, 3)
    assert eigenlens.PCA("cumulative-85").fit(X).n_components_ == 2
    analysis.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "累计贡献率达 85%" in page and "累计贡献率达 90%" in page
    assert "特征值大于平均值" in page  # which is not 1 here
    assert "85% takes 2, and 90% takes 3." in " ".join(eigenlens.explain(X, lang="en").text().split())


def test_kaisers_rule_of_a_standardised_table_is_above_1(tmp_path):
    eigenlens.analyze(eigenlens.example_path(), lang="zh").report(tmp_path / "report.html")
    assert "特征值大于 1" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("number", "written"),
    [
        ("5.27e+06", "5,270,000"),
        ("-1e+04", "-10,000"),
        ("2.5e-05", "0.000025"),
        ("1e-12", "1e-12"),
        ("1e+100", "1e+100"),
        ("12.5", "12.5"),
    ],
)
def test_ordinary_numbers_are_written_out(number, written):
    assert without_exponent(number) == written


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_sentence_writes_out_numbers_but_not_names_or_tolerances(lang):
    sentence = phrase("scale_unit_spreads", lang, widest="GDP", wide=5_271_234.5, narrowest="1e+06", narrow=0.25)
    assert "5,270,000" in sentence and "1e+06" in sentence
    assert "1.0e-06" in phrase("report_accuracy", lang, bound=1e-6)


def test_the_terminal_writes_out_large_eigenvalues(tmp_path, capsys):
    assert main(["--example", "--scale", "none", "--lang", "en", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"PC1 +6\d\d,\d\d\d ", printed) and "e+0" not in printed
    assert printed.count("unit-length eigenvectors") == 1


COUNTED = (
    "samples|features|rows|columns|components|cells|dimensions|passes|genes|variants|ratings|users|items|images|people|"
    "classes|batches|variables|categories|labels|vectors|steps|factors|reads|values|lines|eigenfaces|discriminants|"
    "codes|founders|dosages|tables|files|bands|pixels|points|bytes|settings|folds|effects"
)
COUNT_OF_SOMETHING = re.compile(
    rf"\{{(\w+)(?::,)?\}} (?:(?!(?:of|the|in|on|for|and|with|than) )[\w-]+ ){{0,2}}?(?:{COUNTED})\b"
)
# Fields that are words, or that count what there must be several of: the samples of a fit, a window, folds.
NEVER_ONE = re.compile(
    "name|format|kind|rows|total|n|drawn|batches|controls|window|most|width|h|training|held|testing|folds|bytes|"
    "fitted|tried|held_out|fewest|categories"
)
# The starts of the codes of phrases that are used only for several.
ONLY_FOR_SEVERAL = re.compile(
    "report_density|report_strongest|caption_(some|varimax|outliers|worst)|combat_|controls_|lda_(label|collinear)|"
    "matrix_size|paper_opening_|rotated_|explain_drawn|read_(flattened|cube|stack)|compress_"
)


def test_a_count_that_can_be_one_has_a_singular():
    english = phrases("en")
    lacking = [
        f"{code}: {found[0]}"
        for code, template in english.items()
        if not code.endswith(".one") and not ONLY_FOR_SEVERAL.match(code)
        for found in COUNT_OF_SOMETHING.finditer(template)
        if not NEVER_ONE.fullmatch(found[1])
        and (f"{code}.one" if found[1] == "count" else f"{code}.{found[1]}.one") not in english
    ]
    assert lacking == [], 'Add "CODE.one", or word it so that any number fits.'


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_singular_or_a_methods_own_phrase_needs_no_further_field(lang):
    def fields(template):
        return set(re.findall(r"\{(\w+)", template))

    templates = phrases(lang)
    for code, template in templates.items():
        if code.endswith(".one") and code.partition(".")[0] in templates:
            assert fields(template) <= fields(templates[code.partition(".")[0]]) | {"count"}, code
        method, _, shared = code.partition("_")
        if method in METHODS and shared.startswith(("report_", "caption_", "paper_", "chart_")) and shared in templates:
            assert fields(template) <= fields(templates[shared]), code
