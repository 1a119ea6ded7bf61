"""From a share of the variance to a number of components. Every method and every face counts here."""

import numpy as np

from eigenlens.arrays import Array

# Two routes' sums of the same eigenvalues differ by less than this part of the total, or this many eps of the input.
TIE = 2.0**-41
TIE_IN_EPS = 16


def count_for_share(values: Array, share: float, *, total: float = 1.0, eps: float = 0.0) -> int:
    """The fewest leading `values` that add up to more than `share` of `total`; one more than there are if all do not.

    A sum that only equals the share is not enough, as in scikit-learn. Nor is one that passes it by mere rounding,
    which would leave a tie to the route taken. `eps` is that of the input's type, where it may be float32.
    """
    rounding = min(max(TIE, TIE_IN_EPS * eps), (1 - share) / 2)
    return int(np.searchsorted(np.cumsum(values, dtype=np.float64), (share + rounding) * total, "right")) + 1
