"""The worker's main loop: jobs come on standard input, and steps and replies leave on standard output."""

import os
import pickle
import threading
from queue import SimpleQueue
from typing import BinaryIO

from eigenlens.app.analysing import Analyst
from eigenlens.app.job import Job, Reply, Step


def main() -> None:
    # The pipes get numbers of their own, so that a library that prints cannot garble a reply.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sending = threading.Lock()

    def send(message: Step | Reply) -> None:
        with sending:
            outgoing.write(pickle.dumps(message))
            outgoing.flush()

    def progress(code: str, done: float = 0, total: float | None = None) -> None:
        send(Step(code, float(done), total and float(total)))

    jobs: SimpleQueue[Job] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, jobs), daemon=True).start()
    analyst = Analyst(progress)
    while True:
        send(analyst.do(jobs.get()))


def _listen(incoming: BinaryIO, jobs: SimpleQueue[Job]) -> None:
    """The process ends with the server, however that ends, and even in the middle of a job."""
    try:
        while True:
            jobs.put(pickle.load(incoming))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
