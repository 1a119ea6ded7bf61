"""The summary as summary.json. Whatever has one entry for each row or cell goes to the CSV files instead."""

from dataclasses import asdict
from math import isfinite
from typing import Any

import numpy as np

from eigenlens.analysis.summary import AssociationPart, BatchPart, MeaningPart, OutlierPart, Summary, VariancePart
from eigenlens.findings import Finding, Language


def summary_dict(summary: Summary, lang: Language = "en") -> dict[str, Any]:
    """Only what strict JSON can hold: a limit that does not apply is null, as is a part that does not."""
    data, variance, methods = summary.data, summary.variance, summary.methods
    prefix = summary.scores.prefix
    content = {
        "source": data.name,
        "method": methods.method,
        "n_samples": data.n_samples,
        "n_features": len(data.features),
        "features": list(data.features),
        "labels": list(data.labels),
        "id": data.id_column,
        "ignored": list(data.ignored),
        "samples_in": data.samples_in,
        "missing_cells": data.missing_cells,
        "scale": data.scale,
        "n_components": variance.n_components,
        "recommended_components": variance.recommended,
        "eigenvalues": variance.eigenvalues,
        "variance_ratio": variance.ratio,
        "noise_ratio": variance.noise_ratio,
        "rules": _rules(variance),
        "reconstruction_rmse": variance.reconstruction_error,
        "findings": [finding_dict(finding, lang) for finding in summary.all_findings],
        "top_features": summary.meaning and _top_features(summary.meaning, prefix),
        "association": summary.association and _association(summary.association),
        "batch": summary.batch and _batch(summary.batch),
        "outliers": summary.outliers and _outliers(summary.outliers, lang),
        "discriminant": summary.discriminant and summary.discriminant.as_json(),
        "autoencoder": summary.autoencoder and summary.autoencoder.comparison.as_json(),
        "methods": {name: value for name, value in asdict(methods).items() if name not in ("method", "findings")},
    }
    return plain(content)


def finding_dict(finding: Finding, lang: Language) -> dict[str, Any]:
    return {
        "code": finding.code,
        "level": finding.level,
        "message": finding.message(lang),
        "params": {**finding.params},
    }


def _rules(variance: VariancePart) -> dict[str, Any]:
    return {
        verdict.rule: {"k": verdict.k, "at_least": verdict.at_least, "decided": verdict.rule == variance.deciding_rule}
        for verdict in variance.verdicts
    }


def _top_features(meaning: MeaningPart, prefix: str) -> dict[str, Any]:
    return {
        f"{prefix}{i + 1}": {
            side: [{"feature": meaning.names[j], "loading": meaning.loadings[j, i]} for j in features]
            for side, features in asdict(top).items()
        }
        for i, top in enumerate(meaning.top)
    }


def _association(part: AssociationPart) -> dict[str, Any]:
    return {
        label: {
            "test": "anova" if part.is_category[i] else "correlation",
            "r_squared": part.r_squared[i],
            "p_corrected": part.p_values[i],
            "share_alone": None if part.share_alone is None else part.share_alone[i],
            "share_adjusted": None if part.share_adjusted is None else part.share_adjusted[i],
        }
        for i, label in enumerate(part.labels)
    }


def _batch(part: BatchPart) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if name != "scores_before"}


def _outliers(part: OutlierPart, lang: Language) -> dict[str, Any]:
    return {
        "confidence": part.confidence,
        "t2_limit": part.t2_limit,
        "spe_limit": part.spe_limit,
        "flagged": part.counts[0],
        "expected_by_chance": part.expected,
        "worst": [
            {
                "id": row.id,
                "t2": row.t2,
                "spe": row.spe,
                "explanation": [finding_dict(f, lang) for f in row.explanation],
            }
            for row in part.worst
        ],
    }


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
