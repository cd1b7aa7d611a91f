import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from parties import Author, Operator

from ledger.store.home import Home

AUTHORITY_CONFIG = """
[req]
distinguished_name = name
[name]
[root]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


@pytest.fixture
def operator(tmp_path):
    return Operator(Home(tmp_path / "operator"))


@pytest.fixture
def author(relic, tmp_path, operator):
    """An author whose relic.duckdb is enrolled with the evaluator `lab`, reached by files."""
    return Author(tmp_path / "relic.duckdb", operator)


def openssl(folder, line, stdin=None):
    done = subprocess.run(["openssl", *line.split()], cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def authority_folders(tmp_path_factory):
    """Two unrelated authorities, each with a root and a signing certificate."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed, and `openssl ts` is the timestamp authority")
    folders = [tmp_path_factory.mktemp("authority") for _ in range(2)]
    new = "req -x509 -config config -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for folder in folders:
        (folder / "config").write_text(AUTHORITY_CONFIG)
        openssl(folder, f"{new} -extensions root -subj /CN=Root -keyout root.key -out root.pem")
        openssl(
            folder,
            f"{new} -extensions signer -subj /CN=Clock -keyout signer.key -out signer.pem"
            " -CA root.pem -CAkey root.key",
        )
    return folders


class Authority(ThreadingHTTPServer):
    """`openssl ts` on a loopback port. A test may replace `respond` to make it misbehave."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.root = folder, folder / "root.pem"
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.queries = []
        self.respond = self.honestly
        self.closing = threading.Event()

    def honestly(self, query, folder=None):
        reply = openssl(
            folder or self.folder, "ts -reply -config config -queryfile /dev/stdin", query
        )
        return 200, reply

    def handle_error(self, request, client_address):
        """A client that has given up waiting is part of the tests."""

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        query = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.queries.append(query)
        status, reply = self.server.respond(query)
        self.send_response(status)
        self.send_header("Location", self.server.url)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def authority(authority_folders, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server = Authority(authority_folders[0])
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.stop()
