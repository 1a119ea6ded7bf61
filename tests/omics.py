"""Simulated studies of two groups, and what is asked of their analyses."""

import numpy as np
import pandas as pd

TREATED = np.repeat([0, 1], 5)
SAMPLES = [f"{group}_{number}" for group in ("ctrl", "trt") for number in range(1, 6)]


def changes(rng, count, share, size):
    """Log fold changes of some features, with a column for each sample."""
    return np.outer(rng.normal(0, size, count) * (rng.random(count) < share), TREATED)


def reads(seed=0, depths=1e7, genes=3000):
    """Negative binomial counts, with the genes in rows."""
    rng = np.random.default_rng(seed)
    shares = rng.lognormal(0, 2.8, genes).clip(max=1500)
    means = (shares / shares.sum())[:, None] * np.exp(changes(rng, genes, 0.15, 0.7)) * depths
    index = pd.Index([f"ENSG{number:011}" for number in range(genes)], name="gene_id")
    return pd.DataFrame(rng.negative_binomial(50, 50 / (50 + means)), index, SAMPLES)


def intensities(seed=0, proteins=400, limit=22.0):
    """With the proteins in rows, and 0 for those under the limit of detection. Loading differs between the runs."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(24.5, 2.5, (proteins, 1)) + changes(rng, proteins, 0.2, 2) + rng.normal(0, 0.3, len(SAMPLES))
    logs += rng.normal(0, 0.25, logs.shape)
    index = pd.Index([f"P{number:05}" for number in range(proteins)], name="Protein")
    return pd.DataFrame(np.where(logs > limit, 2**logs, 0).round(), index, SAMPLES)


def share_of_groups(scores, groups=TREATED):
    """R² of the first component with the groups."""
    first = pd.Series(np.asarray(scores)[:, 0])
    return first.groupby(np.asarray(groups)).transform("mean").var() / first.var()


def problems(analysis):
    return {finding.code: finding for finding in analysis.findings if finding.level == "problem"}


def paragraph(analysis, lang="en"):
    view = analysis.summary.view(lang)
    return " ".join(sentence for part in view.parts for sentence in part.paper(view))
