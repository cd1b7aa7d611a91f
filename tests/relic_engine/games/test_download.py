from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from ledger.errors import BadInput, CheckFailed
from relic_engine.games.download import MAX_DOWNLOAD_BYTES, download
from relic_engine.games.releases import RELEASES

BODY = bytes(range(256)) * 1000
DIGEST = sha256(BODY).hexdigest()


class Release(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response({"/gone": 404, "/moved": 302}.get(self.path, 200))
        self.send_header("Location", "/whole")
        stated = {"/cut": 2 * len(BODY), "/huge": MAX_DOWNLOAD_BYTES + 1}.get(self.path, len(BODY))
        if self.path != "/unsized":
            self.send_header("Content-Length", stated)
        self.end_headers()
        self.wfile.write(BODY[::-1] if self.path == "/altered" else BODY)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Release) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("route", "total"), [("/whole", len(BODY)), ("/moved", len(BODY)), ("/unsized", None)]
)
def test_a_download_is_saved_with_progress(server, tmp_path, route, total):
    told = []
    path = download(tmp_path / "new", lambda *step: told.append(step), server.url + route, DIGEST)
    assert (
        list((tmp_path / "new").iterdir())
        == [path]
        == [tmp_path / "new" / "json_2.1.3_tw-pddl.zip"]
    )
    assert path.read_bytes() == BODY
    assert len(told) > 1
    assert told[-1] == (len(BODY), total)


@pytest.mark.parametrize(
    ("route", "error", "cause"),
    [
        ("/gone", BadInput, "404"),
        ("/cut", BadInput, "stopped after 256,000 of 512,000 bytes"),
        ("/huge", BadInput, "over the limit"),
        ("/altered", CheckFailed, f"not {DIGEST}"),
    ],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, route, error, cause):
    with pytest.raises(error, match=cause):
        download(tmp_path / "games.zip", url=server.url + route, sha256=DIGEST)
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_neither_fetched_again_nor_replaced(server, tmp_path):
    path = tmp_path / "games.zip"
    path.write_bytes(BODY)
    assert download(path, url=server.url + "/whole", sha256=DIGEST) == path
    path.write_bytes(b"mine")
    with pytest.raises(BadInput, match="exists and is not release"):
        download(path, url=server.url + "/whole", sha256=DIGEST)
    assert (path.read_bytes(), server.requests) == (b"mine", 0)


def test_an_unwritable_destination_is_named(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="Cannot save"):
        download(tmp_path / "file", url=server.url + "/whole", sha256=DIGEST)


def test_the_command_names_and_checks_the_release_asked_for(server, relic, monkeypatch):
    words = ("data", "download", "--release", "2.1.1", "--url", server.url + "/whole")
    assert RELEASES["2.1.1"].sha256 in relic(*words, status=1).err.replace("\n", "")
    monkeypatch.setitem(RELEASES, "2.1.1", RELEASES["2.1.1"]._replace(sha256=DIGEST))
    assert "--data" in relic(*words).out
    assert Path("json_2.1.1_tw-pddl.zip").read_bytes() == BODY
