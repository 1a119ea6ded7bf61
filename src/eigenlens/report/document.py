"""The report: its parts, in order."""

from eigenlens.analysis.summary import Summary
from eigenlens.findings import Language
from eigenlens.report.page import Section, render_page
from eigenlens.report.plots import figures as figures
from eigenlens.report.sections.autoencoder import autoencoder_blocks
from eigenlens.report.sections.components import component_blocks
from eigenlens.report.sections.data import data_blocks
from eigenlens.report.sections.discriminant import discriminant_blocks
from eigenlens.report.sections.labels import association_blocks, batch_blocks
from eigenlens.report.sections.meaning import meaning_blocks
from eigenlens.report.sections.methods import method_blocks, method_name
from eigenlens.report.sections.outliers import outlier_blocks
from eigenlens.report.sections.scores import score_blocks
from eigenlens.report.subject import Subject


def render_report(summary: Summary, lang: Language = "en") -> str:
    """One offline HTML page."""
    subject = Subject(summary, lang)
    say = subject.say
    headlines = summary.headlines
    others = [finding for finding in summary.findings if finding not in headlines]
    sections = [
        Section(say("report_data"), data_blocks(subject)),
        Section(say("report_components"), component_blocks(subject)),
        Section(say("report_scores"), score_blocks(subject)),
        Section(say("lda_report_title"), discriminant_blocks(subject)),
        Section(say("autoencoder_section"), autoencoder_blocks(subject)),
        Section(say("report_meaning"), meaning_blocks(subject)),
        Section(say("report_association"), association_blocks(subject)),
        Section(say("report_batch_title"), batch_blocks(subject)),
        Section(say("report_outliers"), outlier_blocks(subject)),
        Section(say("report_methods"), method_blocks(subject)),
    ]
    return render_page(report_title(subject), headlines, sections, lang, report_subtitle(subject), others)


def report_title(subject: Subject) -> str:
    summary = subject.summary
    method = method_name(subject) if summary.training is None else subject.say("report_projection")
    return subject.say("report_title", method=method, name=summary.data.name) if summary.data.name else method


def report_subtitle(subject: Subject) -> str:
    data = subject.summary.data
    return subject.say(
        "report_size", count=data.n_samples, p=len(data.features), k=subject.summary.variance.n_components
    )
