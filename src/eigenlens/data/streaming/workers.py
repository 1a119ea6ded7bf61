"""`--scheduler`: a Dask cluster's workers do the passes of the fit."""

from collections.abc import Iterator
from contextlib import contextmanager

from eigenlens.errors import InputError, import_extra
from eigenlens.sources.stream import Workers

CONNECT_SECONDS = 10


@contextmanager
def workers_at(address: str | None) -> Iterator[Workers | None]:
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {str(error).rstrip('.')}. "
            "Give the address that `dask scheduler` prints, such as tcp://host:8786."
        ) from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The scheduler at {address} has no workers. Start some with: dask worker {address}")
        yield Workers(client.get_executor(pure=False), 2 * threads)
