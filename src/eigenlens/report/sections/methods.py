"""What a reader needs to describe and repeat the analysis."""

from collections.abc import Sequence

import numpy as np

from eigenlens.findings import Finding, phrases
from eigenlens.report.page import Block, Bullets, Code, Grid, Quote
from eigenlens.report.subject import Subject
from eigenlens.version import __version__


def method_blocks(subject: Subject) -> list[Block]:
    methods, say = subject.summary.methods, subject.say
    blocks: list[Block] = [Quote(methods_paragraph(subject))]
    if methods.command:
        blocks.append(Code(methods.command))
    facts = {
        "input": subject.summary.data.name,
        "hash": methods.input_sha256,
        "route": methods.route,
        "accuracy": methods.accuracy is not None and say("report_accuracy", bound=methods.accuracy),
        "versions": ", ".join(f"{name} {version}" for name, version in methods.versions.items()),
    }
    blocks.append(Grid([], [(say(f"report_fact_{name}"), fact) for name, fact in facts.items() if fact]))
    if methods.findings:
        blocks.append(Bullets([finding.message(subject.lang) for finding in methods.findings]))
    return blocks


def method_name(subject: Subject) -> str:
    return subject.say(f"report_method_{subject.summary.methods.method}")


def methods_paragraph(subject: Subject) -> str:
    """What was done, in the words of a paper."""
    summary, say = subject.summary, subject.say_of_method
    data, variance, k = summary.data, summary.variance, summary.variance.n_components
    method = method_name(subject)
    opening = "paper_opening" if summary.training is None else "paper_projection"
    sentences = [say(opening, method=method, n=data.n_samples, p=len(data.features), version=__version__)]
    sentences += _said_of(data.findings, subject)
    if summary.batch:
        code = "paper_batch_kept" if summary.batch.kept else "paper_batch"
        sentences.append(say(code, column=summary.batch.column, kept=summary.batch.kept))
    sentences.append(say(f"paper_scale_{data.scale}"))
    if subject.cloud.shares is not None:
        sentences.append(say("paper_kept", count=k, share=float(np.sum(variance.ratio[:k]))))
    was_asked = any(finding.code in ("kept_as_asked", "kept_by_rule") for finding in summary.findings)
    unheeded = variance.reason if was_asked or variance.recommended != k else None
    sentences += _said_of([finding for finding in summary.findings if finding != unheeded], subject)
    if summary.association is not None:
        sentences.append(say("paper_association"))
    if summary.outliers is not None:
        code = "paper_outliers" if np.isfinite(summary.outliers.spe_limit) else "paper_outliers_t2"
        sentences.append(say(code, percent=100 * summary.outliers.confidence))
    return subject.joined(sentences)


def _said_of(findings: Sequence[Finding], subject: Subject) -> list[str]:
    """A finding adds a sentence if there is a phrase "paper_" + its code."""
    known = phrases(subject.lang)
    return [subject.say(f"paper_{f.code}", **f.params) for f in findings if f"paper_{f.code}" in known]
