"""Each guard, against a server that the test starts."""

import json
import os
import signal
import subprocess
import sys
import tempfile

import psutil
import pytest

from eigenlens.cli import main


@pytest.mark.parametrize("path", ["", "setup", "static/main.js", "vega.js", "reports/1", "archives/1", "progress"])
def test_nothing_is_served_without_the_token(app, path):
    for start in ("/", "/wrong/", "/%E4%B8%AD/", app.url.path[:-2] + "/"):
        assert app.send("GET", start + path).status == 403


@pytest.mark.parametrize("host", ["elsewhere.invalid:{port}", "127.0.0.1.invalid:{port}", "127.0.0.1", ""])
def test_another_host_is_refused(app, host):
    assert app.send("GET", "", Host=host.format(port=app.url.port)).status == 403
    assert app.send("GET", "", Host=f"localhost:{app.url.port}").status == 200


@pytest.mark.parametrize("origin", ["http://elsewhere.invalid", "null", "http://127.0.0.1:1"])
def test_another_origin_is_refused(app, origin):
    assert app.send("POST", "drops", "{}", Origin=origin).status == 403
    assert app.send("POST", "drops", "{}", Origin=f"http://{app.url.netloc}").status == 200


def test_the_page_can_neither_be_framed_nor_load_from_elsewhere(app):
    headers = app.send("GET", "").headers
    assert headers["X-Frame-Options"] == "SAMEORIGIN" and headers["Referrer-Policy"] == "same-origin"
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert app.send("GET", "static/..%2Froutes.py").status == 404


def test_only_uploads_are_read(app, table):
    drop, other = app.drop(table()), table("other.csv")
    neighbour = app.drop(other)
    for name in (str(other), f"../{neighbour['drop']}/other.csv", "*.csv", "-"):
        assert "was not uploaded" in app.analyse(drop | {"data": name})["error"]
        assert "was not uploaded" in app.analyse(drop, samples=name)["error"]
        assert "was not uploaded" in app.analyse(drop, annotate=name)["error"]
    assert app.analyse(drop, scheduler="")["error"] == "The app has no option scheduler."


@pytest.mark.parametrize("name", ["../a.csv", "a/b.csv", "..\\a.csv", "..", "", "-", "~", "a\0.csv", "a" * 300])
def test_an_upload_is_named_and_not_placed(app, name):
    response = app.put(app.post("drops")["drop"], name, b"a,b\n1,2\n")
    assert response.status == 400 and b"Rename it" in response.body


def test_an_upload_never_replaces_another(app, table):
    assert app.put(app.drop(table())["drop"], "plants.csv", b"other").status == 400


@pytest.mark.parametrize("body", ["", "[1]", "{", '{"drop": "0"}', '{"drop": []}'])
def test_a_garbled_request_is_refused(app, body):
    assert app.send("POST", "analysis", body).status == 400


def test_uploads_stop_at_the_stated_limit(started, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with started(limit=1000) as app:
        assert json.loads(app.send("GET", "setup").body)["limit"] == 1000
        drop = app.post("drops")["drop"]
        assert app.put(drop, "first.csv", b"1" * 600).status == 200
        assert app.put(drop, "second.csv", b"1" * 600).status == 413
        assert [path.name for path in tmp_path.rglob("*.csv")] == ["first.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_the_command_listens_on_the_loopback_and_leaves_nothing(client_at, table, tmp_path, ending):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "eigenlens", "app", str(table()), "--no-browser"]
    heeding = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}  # even under nohup
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **heeding) as server:
        try:
            app, process = client_at(server.stdout.readline().strip()), psutil.Process(server.pid)
            assert json.loads(app.send("GET", "setup").body)["first"]["data"] == "plants.csv"
            app.drop(table("uploaded.csv"))
            assert list(scratch.rglob("uploaded.csv"))
            connections = getattr(process, "net_connections", None) or process.connections
            assert {connection.laddr.ip for connection in connections()} == {"127.0.0.1"}
            (worker,) = process.children()
        finally:
            server.send_signal(getattr(signal, ending))
    assert server.returncode == 0 and not worker.is_running()
    assert list(scratch.iterdir()) == []


def test_a_busy_port_and_an_absent_file_are_errors(app, capsys):
    assert main(["app", "--port", str(app.url.port), "--no-browser", "--lang", "zh"]) == 2
    assert "已被占用" in capsys.readouterr().err
    assert main(["app", "absent.csv", "--no-browser", "--lang", "en"]) == 2
    assert "There is no file absent.csv" in capsys.readouterr().err


def test_help_does_not_import_the_server():
    code = "import sys; from eigenlens.cli import main; main(['--help']); assert 'starlette' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
