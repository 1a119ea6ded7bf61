"""Which ids exist, so that the page's search can tell a row that is not drawn from one that is not there."""

import base64
from zlib import crc32

import numpy as np

from eigenlens.data.batch import RowNumbers
from eigenlens.report.cloud import Cloud
from eigenlens.report.style import Spec

MOST_CHECKSUMS = 100_000  # about 0.5 MB of a page


def roll(cloud: Cloud, n_total: int) -> Spec:
    """The ids as `runs` of row numbers or as `checksums`, which are shorter than the ids and do not spell them out.

    It `is_complete` if an id that is neither drawn nor on it belongs to none of the `n_total` rows.
    """
    n, ids = len(cloud.values), cloud.ids
    known: Spec = {"runs": [], "checksums": "", "is_complete": n >= n_total}
    if not cloud.is_sampled and np.isfinite(cloud.values[:, 0]).all():
        return known
    if ids is None:
        return known | {"runs": [[1, n]]}
    if isinstance(ids, RowNumbers | range) and int(ids[-1]) - int(ids[0]) == n - 1:
        return known | {"runs": [[int(ids[0]), int(ids[-1])]]}
    if n > MOST_CHECKSUMS:
        return known | {"is_complete": False}
    checksums = np.array([crc32(str(name).lower().encode(errors="replace")) for name in ids], "<u4")
    return known | {"checksums": base64.b64encode(checksums.tobytes()).decode()}
