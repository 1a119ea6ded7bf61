"""Starting the server, and leaving nothing behind when it stops."""

import os
import secrets
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import uvicorn

from eigenlens.app.guards import LOOPBACK, Guarded
from eigenlens.app.routes import Routes
from eigenlens.app.uploads import UPLOAD_LIMIT, Uploads
from eigenlens.app.wording import Translator, words
from eigenlens.app.worker import Worker
from eigenlens.errors import InputError
from eigenlens.findings import Language
from eigenlens.signals import uninterrupted


def serve_until_stopped(
    data: str | None, *, port: int, opens_browser: bool, lang: Language, translator: Translator
) -> None:
    """Ctrl-C is the usual way to end, and so no error."""
    with suppress(KeyboardInterrupt), serving(data, port=port, lang=lang, translator=translator) as address:
        print(address, flush=True)
        print(words(lang)["serving"], file=sys.stderr, flush=True)
        if opens_browser:  # a browser in the terminal would block
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while True:
            time.sleep(1)


@contextmanager
def serving(
    data: str | None, *, port: int, lang: Language, translator: Translator, limit: int = UPLOAD_LIMIT
) -> Iterator[str]:
    """Gives the page's address. The server has a thread of its own, which leaves signals to the caller."""
    named = None if data is None else _existing(data)
    stack = ExitStack()
    try:
        listener = stack.enter_context(_listening(port))
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="eigenlens-app-", ignore_cleanup_errors=True))
        uploads, worker = Uploads(Path(folder), limit), Worker(Path(folder))
        routes = Routes(uploads, worker, translator, lang, uploads.new(named) if named else None)
        guarded = Guarded(routes.application(token), port, token, words(lang)["refused"])
        config = uvicorn.Config(
            guarded, log_level="error", lifespan="off", ws="none", proxy_headers=False, timeout_graceful_shutdown=2
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        stack.callback(worker.close)  # first, since the server waits for its requests
        yield f"http://{LOOPBACK}:{port}/{token}/"
    finally:
        with uninterrupted():
            stack.close()


def _existing(data: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(data)))
    # PLINK's files may go by the name that they share.
    if not any(os.path.exists(f"{path}{suffix}") for suffix in ("", ".bed", ".pgen")):
        raise InputError(f"There is no file {data}. Check its name and the folder you are in.")
    return path


def _listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} is in use or not allowed. Choose another, or drop --port.") from error
    # Or a small reply waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
