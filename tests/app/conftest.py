import http.client
import io
import json
import zipfile
from contextlib import contextmanager
from urllib.parse import quote, urlsplit

import numpy as np
import pytest

from eigenlens.app.serving import serving
from eigenlens.app.wording import Translator
from eigenlens.cli.messages.translating import error_in, help_in_chinese


class Client:
    """Asks what the page asks, without a browser."""

    def __init__(self, address):
        self.address, self.url = address, urlsplit(address)

    def send(self, method, path, body=None, **headers):
        """A path that starts with / goes without the token."""
        connection = http.client.HTTPConnection(self.url.netloc, timeout=120)
        connection.request(method, path if path.startswith("/") else self.url.path + path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def post(self, path, **asked):
        return json.loads(self.send("POST", path, json.dumps(asked)).body)

    def put(self, drop, name, content):
        return self.send("PUT", f"drops/{drop}?name={quote(name, safe='')}", content)

    def drop(self, *paths):
        described = self.post("drops")
        for path in paths:
            described = json.loads(self.put(described["drop"], path.name, path.read_bytes()).body)
        return described

    def analyse(self, drop, lang="en", **options):
        return self.post(f"analysis?lang={lang}", **drop, options=options)

    def download(self, drop, lang="en", **options):
        reply = self.post(f"archives?lang={lang}", **drop, options=options)
        archive = zipfile.ZipFile(io.BytesIO(self.send("GET", reply["archive"]).body))
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="session")
def started():
    @contextmanager
    def started(data=None, **more):
        with serving(data, port=0, lang="en", translator=Translator(error_in, help_in_chinese), **more) as address:
            yield Client(address)

    return started


@pytest.fixture(scope="session")
def client_at():
    return Client


@pytest.fixture(scope="module")
def app(started):
    with started() as client:
        yield client


@pytest.fixture
def table(tmp_path):
    """Writes 24 samples with a label and four measurements."""

    def table(name="plants.csv", ids=None, header="name,site,height,width,depth,mass"):
        rng = np.random.default_rng(0)
        values = rng.normal(size=(24, 2)) @ rng.normal(size=(2, 4)) + 0.3 * rng.normal(size=(24, 4)) + 10
        ids = ids or [f"s{i}" for i in range(24)]
        rows = [f"{ids[i]},{'ab'[i % 2]}," + ",".join(f"{cell:.3f}" for cell in values[i]) for i in range(24)]
        (tmp_path / name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return tmp_path / name

    return table
