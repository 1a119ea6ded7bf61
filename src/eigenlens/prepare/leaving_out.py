"""The training samples and features that are left out whatever the steps: named ones, totals and empty ones."""

from dataclasses import replace
from itertools import compress

import numpy as np

from eigenlens.data.census import Gaps, LeftOut, find_named, on_marked
from eigenlens.errors import InputError
from eigenlens.options import Preparing
from eigenlens.prepare.prepared import Prepared
from eigenlens.prepare.total_rows import total_rows


def without_named(work: Prepared, options: Preparing) -> Prepared:
    excluded = find_named(work.rows, options.exclude_rows, "--exclude-rows", "rows_excluded")
    option = "--supplementary-rows"
    aside = find_named(work.rows, options.supplementary_rows, option, "rows_supplementary", but_for=excluded.places)
    if len(aside.places):
        work = replace(work, supplementary=work.rows.only(aside.places))
    return enough(work.excluding(excluded, remembers=options.changes is not None).without(aside))


def without_totals(work: Prepared, options: Preparing) -> Prepared:
    for totals in () if options.keep_totals else total_rows(work.rows):
        work = work.without(totals)
    return work


def only_complete(work: Prepared) -> Prepared:
    incomplete = LeftOut("rows_incomplete", "note")
    for batch in work.rows.batches() if work.with_gaps else ():
        if (missing := batch.missing_cells()) is not None:
            incomplete.add(batch.places, batch.sample_ids, np.any(missing, axis=1))
    if (left := work.rows.count - len(incomplete.places)) < 2:
        raise InputError(
            f"{work.rows.sample.schema.source} has {'only one' if left else 'no'} sample without a missing cell. "
            "Drop --complete-rows, or --ignore the columns that have most of the gaps."
        )
    return replace(work.without(incomplete), with_gaps=frozenset())


def without_empty(work: Prepared) -> Prepared:
    gaps, names, n = Gaps(work.rows), work.rows.sample.feature_names, work.rows.count
    if not gaps.count:
        return work
    work = enough(work.without(gaps.empty))
    if (is_empty := gaps.per_feature == n).any():
        work = work.noting(*on_marked("empty_features", names, is_empty)).reading_only(np.flatnonzero(~is_empty))
    has_gaps = (gaps.per_feature > len(gaps.empty.places)) & ~is_empty
    quality = replace(work.quality, gaps=gaps.by_place)
    return replace(work, missing_cells=gaps.count, with_gaps=frozenset(compress(names, has_gaps)), quality=quality)


def with_gaps_counted_again(work: Prepared) -> Prepared:
    """After a step that makes or fills gaps. Those that were filled still count as missing."""
    gaps = Gaps(work.rows)
    work = replace(work, with_gaps=frozenset(compress(work.rows.sample.feature_names, gaps.per_feature)))
    if not gaps.count:
        return work
    return replace(work, missing_cells=gaps.count, quality=replace(work.quality, gaps=gaps.by_place))


def without_newly_empty(work: Prepared) -> Prepared:
    """Without the samples that have values only in features which the steps left out."""
    names, all_names = work.rows.sample.feature_names, work.preparation.columns
    work = replace(work, with_gaps=work.with_gaps.intersection(names))
    if not len(work.with_gaps) == len(names) < len(all_names):
        return work
    return enough(work.without(Gaps(work.rows, "empty_in_top_samples").empty))


def enough(work: Prepared) -> Prepared:
    if (count := work.rows.count) < 2:
        raise InputError(
            f"{work.rows.sample.schema.source} has {'only one' if count else 'no'} sample with values to analyse, and "
            "PCA needs at least two. Check --samples-in, and which samples are empty or excluded."
        )
    return work
