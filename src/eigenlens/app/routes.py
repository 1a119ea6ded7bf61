"""What the page can ask of the server."""

import json
from dataclasses import replace
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from eigenlens.api.files import example_path
from eigenlens.app import form, framing, headers
from eigenlens.app.job import Job, Reply
from eigenlens.app.uploads import Drop, TooLarge, Uploads
from eigenlens.app.wording import Translator, words
from eigenlens.app.worker import Worker
from eigenlens.errors import InputError
from eigenlens.findings import Language, phrase
from eigenlens.options.groups import ROTATIONS

LARGEST_CHOICES = 2**23  # bytes of JSON; room for some 100,000 ids to leave out
KEPT_REPORTS = 8
# Not from `mimetypes`, which on Windows may call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class Routes:
    def __init__(
        self, uploads: Uploads, worker: Worker, translator: Translator, lang: Language, first: Drop | None
    ) -> None:
        self._uploads, self._worker, self._translator = uploads, worker, translator
        self._lang, self._first = lang, first
        self._static = {file.name: file for file in (files(__package__) / "static").iterdir()}
        self._reports: dict[int, str] = {}
        self._archives: dict[int, tuple[Path, str]] = {}
        self._numbers = count(1)

    def application(self, token: str) -> Starlette:
        routes = [
            Route("/", self.static),
            Route("/static/{name}", self.static),
            Route("/vega.js", self.vega),
            Route("/setup", self.setup),
            Route("/drops", self.new_drop, methods=["POST"]),
            Route("/drops/{drop}", self.upload, methods=["PUT"]),
            Route("/analysis", self.analyse, methods=["POST"]),
            Route("/progress", self.progress),
            Route("/cancel", self.cancel, methods=["POST"]),
            Route("/reports/{number:int}", self.report),
            Route("/archives", self.pack, methods=["POST"]),
            Route("/archives/{number:int}", self.archive),
        ]
        handlers = {InputError: self._refused, ClientDisconnect: lambda request, error: Response(status_code=400)}
        return Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)  # type: ignore[arg-type]

    async def static(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._static:
            raise HTTPException(404)
        return Response(self._static[name].read_bytes(), 200, headers.PAGE, _MEDIA_TYPES[Path(name).suffix])

    async def vega(self, request: Request) -> Response:
        return Response(framing.shared_script(), 200, headers.UNCHANGING, _MEDIA_TYPES[".js"])

    async def setup(self, request: Request) -> Response:
        lang = self._language(request)
        return JSONResponse(
            {
                "lang": lang,
                "words": words(lang),
                "controls": form.controls(lang, self._translator),
                "rotations": ROTATIONS,
                "limit": self._uploads.limit,
                "first": self._first and self._first.described(),
            }
        )

    async def new_drop(self, request: Request) -> Response:
        asked = await _json_of(request)
        if asked.get("example"):
            drop = self._uploads.new(example_path(), is_example=True)
        elif "like" in asked:
            drop = self._uploads.like(self._uploads.find(asked["like"]), asked.get("but_for"))
        else:
            drop = self._uploads.new()
        return JSONResponse(drop.described())

    async def upload(self, request: Request) -> Response:
        drop = self._uploads.find(request.path_params["drop"])
        await self._uploads.receive(drop, request.query_params.get("name", ""), request.stream())
        return JSONResponse(drop.described())

    async def analyse(self, request: Request) -> Response:
        job = await self._job(request)
        reply = await run_in_threadpool(self._worker.do, job)
        if reply.report is None:
            return self._replied(job, reply)
        number = next(self._numbers)
        self._reports[number] = framing.with_shared_script(reply.report)
        if len(self._reports) > KEPT_REPORTS:
            del self._reports[min(self._reports)]
        return self._replied(job, reply, report=f"reports/{number}")

    async def progress(self, request: Request) -> Response:
        if (step := self._worker.step) is None:
            return JSONResponse({})
        share = step.done / step.total if step.total else None
        return JSONResponse({"text": phrase(step.code, self._language(request)), "share": share})

    async def cancel(self, request: Request) -> Response:
        self._worker.cancel()
        return JSONResponse({})

    async def report(self, request: Request) -> Response:
        if request.path_params["number"] not in self._reports:
            raise HTTPException(404)
        return HTMLResponse(self._reports[request.path_params["number"]])

    async def pack(self, request: Request) -> Response:
        number = next(self._numbers)
        path = self._uploads.folder / f"{number}.zip"
        job = replace(await self._job(request), archive=path)
        reply = await run_in_threadpool(self._worker.do, job)
        if "name" not in reply.content:
            path.unlink(missing_ok=True)
            return self._replied(job, reply)
        self._archives[number] = path, str(reply.content["name"])
        return self._replied(job, reply, archive=f"archives/{number}")

    async def archive(self, request: Request) -> Response:
        if request.path_params["number"] not in self._archives:
            raise HTTPException(404)
        path, name = self._archives[request.path_params["number"]]
        return FileResponse(path, filename=name, media_type="application/zip")

    async def _job(self, request: Request) -> Job:
        asked = await _json_of(request)
        drop, values = self._uploads.find(asked.get("drop")), asked.get("options", {})
        if not isinstance(values, dict):
            raise HTTPException(400)
        data = drop.path_of(asked.get("data"))
        return Job(
            folder=drop.folder,
            data=data,
            keywords=form.keywords_of(values, drop),
            lang=self._language(request),
            is_example=drop.is_example and data == str(drop.in_place),
        )

    def _replied(self, job: Job, reply: Reply, **more: str) -> Response:
        error = reply.error and self._translator.error_in(job.lang, reply.error)
        return JSONResponse({**reply.content, **more, "error": error})

    def _refused(self, request: Request, error: Exception) -> Response:
        message = self._translator.error_in(self._language(request), str(error))
        return JSONResponse({"error": message}, 413 if isinstance(error, TooLarge) else 400)

    def _language(self, request: Request) -> Language:
        asked = request.query_params.get("lang", self._lang)
        return "zh" if asked == "zh" else "en"


async def _json_of(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_CHOICES:
            raise HTTPException(413)
    try:
        return dict(json.loads(body))
    except (TypeError, ValueError, RecursionError):
        raise HTTPException(400) from None
