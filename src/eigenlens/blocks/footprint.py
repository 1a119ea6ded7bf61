"""About how many bytes a pass holds for each block that it has in hand, in a table of p columns."""

CELL_BYTES = 8
# The rows from which a typical one is found, and the sums.
VECTORS_FOR_MOMENTS = 32
SCATTER_TILE_ROWS = 256


def moments_bytes(p: int, *, scatter: bool) -> int:
    return CELL_BYTES * VECTORS_FOR_MOMENTS * p + (scatter_bytes(p) if scatter else 0)


def scatter_bytes(p: int) -> int:
    """The running sums, their float64 totals, and a tile."""
    return CELL_BYTES * p * (2 * p + SCATTER_TILE_ROWS)


def qr_bytes(p: int) -> int:
    """R on top of a tile of 2p rows, and the two copies of that which NumPy's QR makes."""
    return CELL_BYTES * p * 3 * (3 * p)


def scores_bytes(p: int, k: int) -> int:
    """The k axes, laid out for the kernels."""
    return CELL_BYTES * p * k


def product_bytes(p: int, k: int) -> int:
    """For Z'Z times k vectors: those, the running sums and their float64 totals."""
    return 3 * scores_bytes(p, k)
