"""The process that analyses. Ending it cancels any work at once, even inside LAPACK, and a crash spares the server."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from eigenlens.app.job import Job, Reply, Step


class Worker:
    def __init__(self, scratch: Path) -> None:
        self.step: Step | None = None  # of the job in hand
        self._scratch = scratch
        self._one_at_a_time = threading.Lock()
        self._cancellations, self._is_closed = 0, False
        self._process = self._started()

    def do(self, job: Job) -> Reply:
        """Blocks until the job is done or cancelled."""
        cancellations = self._cancellations
        with self._one_at_a_time:
            if self._process.poll() is not None:
                self._restart()
            self.step = Step("step_starting")
            try:
                if cancellations == self._cancellations:
                    return self._exchange(job)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):  # its pipes broke or were closed
                self._restart()
            finally:
                self.step = None
        if cancellations != self._cancellations:
            return Reply(content={"cancelled": True})
        return Reply(error="The analysis ended suddenly, perhaps for lack of memory. Try a smaller --memory.")

    def cancel(self) -> None:
        self._cancellations += 1
        if self.step is not None:
            self._process.kill()

    def close(self) -> None:
        self._is_closed = True
        self.cancel()
        with self._one_at_a_time:
            self._stop()

    def _exchange(self, job: Job) -> Reply:
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(pickle.dumps(job))
        self._process.stdin.flush()
        while isinstance(message := pickle.load(self._process.stdout), Step):
            self.step = message
        return message

    def _started(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "eigenlens.app.working"],  # -P, so that no upload can be imported
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(self._scratch)},  # what a cancelled job leaves goes with the uploads
            start_new_session=True,  # Ctrl-C is for the server, which ends this process itself
        )

    def _restart(self) -> None:
        self._stop()
        if not self._is_closed:
            self._process = self._started()

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()
