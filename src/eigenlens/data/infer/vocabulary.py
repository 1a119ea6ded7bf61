"""What a column's name says about it, in English and Chinese and a little German."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SEPARATORS = re.compile(r"[\W_]+")


def words(name: str) -> str:
    """SampleID, sample_id and "Sample Id" all give "sample id"."""
    return _SEPARATORS.sub(" ", _CAMEL.sub(" ", name[:100])).strip().lower() or name


_SUBJECT = (
    "sample|subject|patient|participant|respondent|individual|specimen|student|animal|mouse|case"
    "|record|obs(ervation)?|row"
)
_NUMBER = "( ?(id|no|nr|num|number|code|name|index)s?)"
_CODES = (
    "batch|group|grp|class|label|category|cluster|plate|site|station|sex|gender|type|replicate|rep|treatment|condition"
    "|species|cultivar|variety|genotype|strain|diagnosis|outcome|status|block|lane|run|region|cohort|target|operator"
    "|lot|plot|season|stage|donor|origin|visit|session|trial|timepoint|time point|fold|gruppe|klasse"
)

SAMPLE_ID = re.compile(rf"(({_SUBJECT})s?{_NUMBER}?|barcodes?|cells? ?(id|barcode)|样[本品].*|.*(患者|病人|学号|姓名))")
ID = re.compile(
    rf"(.* )?id|id .*|({_SUBJECT}){_NUMBER}?|no|nr|#|index|idx|name|code|key|unnamed 0|row ?names?|barcode|accession"
    r"|serial( no| number)?|s no|lfd nr|[pu]id|u?subjid|seqn|fips|(zip|post(al)?) ?code|zip"
    r"|.*[一-鿿]id|.*(编号|序号|学号|工号|住院号|病[历案例]号|代码|编码)|样[本品](名称?|号)?|名称|姓名"
)
CODE = re.compile(
    rf"((?!(n|no|num|number|count|per|mean|total) )(?!.* (per|of|to|my|our|the|this|in) )(\S+ ){{1,3}})?"
    rf"({_CODES})({_NUMBER})?"
    r"|labels|classes|targets|y|.*(批次|分组|组别|类别|类型|性别|标签|品种)|处理|组|班级"
)
_NO_RATE = r"(?!.* (per|a|last|this|to) (year|yr|date))"
YEAR = re.compile(rf"{_NO_RATE}(.* )?(year|yr|jahr)( .*)?|年份?|年度")
DATE = re.compile(rf"{_NO_RATE}(.* )?(date|datum|timestamp|datetime)( .*)?|month|day|week|weekday|quarter|.*日期|月份?")
TIME = re.compile(r"time|epoch|created( at)?|时间")
RANK = re.compile(r"(.* )?(rank|ranking)|place|placing|名次|排名")
TOTAL = re.compile(r"((total|sum|overall|final|points|score|average|mean) ?)+|总分|总成绩|合计|总计|平均分")
QUANTITY = re.compile(
    r"(.* )?(age|weight|mass|height|length|bmi|dose|conc|concentration|temp|temperature|depth|rin|score|counts?|reads"
    r"|size|years|months|days|hours|percent|pct)( .*)?|n .*|年龄|体重|身高|剂量|浓度|温度"
)

GENE_HEADER = re.compile(
    r"(gene|probe ?(set|id)|transcript|ensembl|entrez|mi ?rna|hgnc|hugo)s?( ?(gene|id|name|symbol|ref)s?)*"
    r"|id ref|target id"
    r"|基因.*|探针.*"
)
FEATURE_HEADER = re.compile(
    r"(feature|variable|metabolite|analyte|otu|asv|peak|cpg|lipid)s?( ?(id|name)s?)?|代谢物.*|特征|变量|指标"
)
# These head the features of an omics table, but the samples of a table of their properties. Probe is German for sample.
EITHER_HEADER = re.compile(
    r"(probe|compound|protein|peptide|taxon|taxa|marker|symbol)s?( ?(id|name|group)s?)*|化合物.*|蛋白.*"
)
AXIS_HEADER = re.compile(r"(wave ?(length|number)s?|raman shift|chemical shift)( .*)?|nm|cm 1|ppm|波长.*|波数.*")
SYMBOL = re.compile(r"(gene |hgnc |external gene )?(symbol|name)s?|genes?|基因名称?")
ANNOTATION = re.compile(
    r"chr(om(osome)?)?|start|end|stop|strand|pos(ition)?|(gene |transcript |eff |effective )?(length|width)"
    r"|gc( content)?|entrez.*|(row )?(m z|mz|rt|retention time)( min| s)?|mass|base ?mean|log2? ?(fc|fold ?change)"
    r"|p ?(adj|val(ue)?)|fdr|q ?value|lfc se|stat|(.* )?id"
)

_GENE_ID = re.compile(
    r"ENS[A-Z]{0,4}[GTP]\d{6,}.*|.+_at|ILMN_\d+|A_\d\d_P\d+|[NX][MRP]_\d+.*|cg\d{8}|AT[1-5CM]G\d{5}.*|FBgn\d+|WBGene\d+"
    r"|Y[A-P][LR]\d{3}[WC].*|LOC_?\w*\d{4,}|[a-z]{3}-(mir|let)-.+|gene[-_:. ]?\w*\d\w*",
    re.IGNORECASE,
)
_GENE_FAMILY = re.compile(
    r"(RP[LS](?=\d)|SLC(?=\d)|ZNF|ZFP|COL(?=\d+A)|CD(?=\d)|IL(?=\d)|KRT|CYP|ABC[A-G]|ATP(?=\d)|HLA-|MT-|TMEM|LINC|FAM(?=\d)"
    r"|NDUF|HOX|CXCL|CCL|MMP|TP53|BRCA|GAPDH|ACT[ABG]|EGFR|MYC|KRAS|PTEN|TNF|ADAM|AKT|MAPK|STAT(?=\d)|A1BG|A2M)[A-Z\d]{0,6}",
    re.IGNORECASE,
)
_FEATURE_ID = re.compile(
    r"HMDB\d+|(otu|asv|metabolite|feature|protein|peak)[-_ ]?\d+|M\d{2,}T\d{2,}|\d+\.\d+[/_@]\d+\.\d+", re.I
)
_SAMPLE_NAME = re.compile(
    r"(GSM|[SED]R[RXS]|SAM[NED]A?)\d{4,}.*|(TCGA|GTEX)[-.].+|.*[ACGT]{12,}.*|.+\.(bam|cel|mzml|mzxml|raw|fastq)(\.gz)?"
    r"|(sample|patient|subject|donor|mouse|cell|样[本品])[-_. ]?[a-z]?\d+.*|.*[-_. ]rep(licate)?[-_. ]?\d+"
    r"|(ctrl|control|wt|ko|mock|treat(ed|ment)?|trt|untreated|case|tumou?r|normal|qc|ck|对照组?|处理组?)[-_. ]?\d+",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\)?)")
_SPECTRAL_AFFIX = re.compile(r"(x|w|wl|wn|nm|um|µm|cm|ppm|nir|ir|abs|band|mz|wave ?(length|number)|r|a|1| )*")
_SAMPLED_NAMES = 1000
SMALLEST_SERIES = 20


def _sampled(names: Sequence[str]) -> Sequence[str]:
    return names[:: len(names) // _SAMPLED_NAMES + 1]


def _share(pattern: re.Pattern[str], names: Sequence[str]) -> float:
    sample = _sampled(names)
    return sum(pattern.fullmatch(name[:200]) is not None for name in sample) / max(len(sample), 1)


def are_genes(names: Sequence[str]) -> bool:
    """Database ids, or symbols from several of the large gene families."""
    if _share(_GENE_ID, names) >= 0.5:
        return True
    sample = _sampled(names)
    families = [match[1].upper() for name in sample if (match := _GENE_FAMILY.fullmatch(name))]
    return len(set(families)) >= 3 and len(families) >= 0.02 * len(sample)


def are_features(names: Sequence[str]) -> bool:
    return _share(_FEATURE_ID, names) >= 0.5


def are_samples(names: Sequence[str]) -> bool:
    return _share(_SAMPLE_NAME, names) >= 0.4


def numbered_series(names: Sequence[str]) -> slice | None:
    """Where nearly all names are one stem with a number, such as nm900, nm902..., the run that they form."""
    if len(names) < SMALLEST_SERIES:
        return None
    stems = [(match[1], match[3]) if (match := _NUMBERED.fullmatch(name[:100])) else None for name in names]
    stem, count = Counter(stems).most_common(1)[0]
    start = stems.index(stem)
    is_one_run = stem is not None and stems[start : start + count] == [stem] * count
    is_most = count >= SMALLEST_SERIES and len(names) - count <= min(10, count // 5)
    return slice(start, start + count) if is_one_run and is_most else None


def are_wavelengths(names: Sequence[str]) -> bool:
    """Ordered numbers that do not merely count the columns, and are not years."""
    matches = [_NUMBERED.fullmatch(name[:100]) for name in _sampled(names)]
    if len(names) < SMALLEST_SERIES or not all(match and _SPECTRAL_AFFIX.fullmatch(_affix(match)) for match in matches):
        return False
    places = [float(match[2].replace(",", ".")) for match in matches if match]
    steps = [after - before for before, after in pairwise(places)]
    is_whole = all(place.is_integer() for place in places)
    is_count = is_whole and min(places) <= 2
    is_years = is_whole and min(places) >= 1800 and max(places) <= 2100 and names[0].lstrip("X").isdecimal()
    return (min(steps) > 0 or max(steps) < 0) and not is_count and not is_years


def _affix(match: re.Match[str]) -> str:
    return _SEPARATORS.sub(" ", match[1] + match[3]).lower()[:20]


def are_pixels(names: Sequence[str]) -> bool:
    return len(names) >= SMALLEST_SERIES and _share(re.compile(r"(pixel|px)[\d_. ]+", re.IGNORECASE), names) > 0.9
