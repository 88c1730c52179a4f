import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from evofeat import InputError, load_corpus
from evofeat.data.corpora import downloads

FAILURES = {"503": {"status": 503}, "checksum": {"body": b"other"}, "broken": {"sent_bytes": 100}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_count += 1
        if self.server.request_count > self.server.failure_count:
            vars(self.server).update(self.server.defaults)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.sent_bytes])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(write_recordings, tmp_path, monkeypatch):
    """A loopback server that replaces EmoDB's publisher."""
    body = io.BytesIO()
    with ZipFile(body, "w") as archive:
        for path in write_recordings("source/03a01Fa.wav", "source/08a01Wa.wav").rglob("*.wav"):
            archive.write(path, f"emodb/wav/{path.name}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.defaults = {"body": body.getvalue(), "status": 200, "sent_bytes": None}
        vars(server).update(server.defaults, request_count=0, failure_count=0)
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        url = f"http://127.0.0.1:{server.server_port}/emodb.zip?download=1"
        archive = downloads.Archive(url, hashlib.md5(server.body).hexdigest(), "Licence: CC BY")
        monkeypatch.setattr(downloads, "ARCHIVES", {"emodb": archive})
        monkeypatch.setenv("EVOFEAT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_downloads_once_and_shows_licence_and_progress(server, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    for _ in range(2):
        corpus = load_corpus("emodb")
        assert list(corpus.labels["emotion"]) == ["happiness", "anger"]
        assert corpus.notes == ["Licence: CC BY"]
    assert server.request_count == 1
    output = capsys.readouterr()
    assert "Licence: CC BY" in output.err
    assert "Downloading (KiB)" in output.err
    assert not output.out


@pytest.mark.parametrize("failure", FAILURES.values(), ids=list(FAILURES))
def test_retries_failed_download(server, failure):
    vars(server).update(failure, failure_count=3)
    assert len(load_corpus("emodb")) == 2
    assert server.request_count == 4


@pytest.mark.parametrize(("cause", "failure"), FAILURES.items(), ids=list(FAILURES))
def test_persistent_failure_leaves_cache_empty(server, tmp_path, failure, cause):
    vars(server).update(failure, failure_count=4)
    with pytest.raises(InputError, match=f"(?s){cause}.*local copy"):
        load_corpus("emodb")
    assert not list((tmp_path / "cache").iterdir())


def test_prefers_local_directory(server, write_recordings):
    write_recordings("emodb/16a01Ta.wav")
    assert list(load_corpus("emodb").labels["speaker"]) == ["16"]
    assert server.request_count == 0
