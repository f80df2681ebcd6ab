"""An HTTP server in a thread, with optional TLS and login."""

import base64
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.lab.processes import Service, run


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: object
    body: bytes


def self_signed(folder, name, *options):
    """The files of a certificate for 127.0.0.1 and localhost that is its own authority, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"),
        *("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"),
        *("-out", certificate, "-keyout", key, *options),
    )
    return certificate, key


class Web(Service):
    """Serves `routes`: a path's bytes, or a function from a Request to (status, headers, body).

    `login` is (user, password), or a bearer token. With `tls`, `ca` is the PEM to trust and `ca_file` holds it. With
    `mutual`, clients must also show `client_certificate` and `client_key`. `requests` lists what has been asked. With
    `issued`, an authority that nobody is told of signs the server's certificate, and `ca` is only that certificate.
    """

    def __init__(self, folder, *, login=None, tls=False, mutual=False, issued=False):
        super().__init__(folder)
        self.login = login
        self.routes = {}
        self.requests = []
        self._tls, self._mutual, self._issued = tls or mutual, mutual, issued

    def start(self):
        server = _Server(("127.0.0.1", 0), _Handler)
        server.web = self
        self.port = server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if self._tls else 'http'}://{self.host}"
        if self._tls:
            server.socket = self._context().wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.cleanup.callback(server.server_close)
        self.cleanup.callback(server.shutdown)

    def answer(self, request):
        if not self.is_logged_in(request):
            return 401, {"WWW-Authenticate": 'Basic realm="lab"'}, b""
        route = self.routes.get(request.path, self.serve)
        return route(request) if callable(route) else (200, {}, route)

    def serve(self, request):
        """Answers what no route does."""
        return 404, {}, b"not found"

    def is_logged_in(self, request):
        if isinstance(self.login, tuple):
            return (
                request.headers["Authorization"] == f"Basic {base64.b64encode(':'.join(self.login).encode()).decode()}"
            )
        return not self.login or request.headers["Authorization"] == f"Bearer {self.login}"

    def _context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        options = []
        if self._issued:
            authority, authority_key = self_signed(self.folder, "authority")
            options = ["-CA", authority, "-CAkey", authority_key, "-addext", "basicConstraints=CA:FALSE"]
        self.ca_file, key = self_signed(self.folder, "server", *options)
        self.ca = self.ca_file.read_text()
        context.load_cert_chain(self.ca_file, key)
        if self._mutual:
            files = self_signed(self.folder, "client")
            self.client_certificate, self.client_key = (file.read_text() for file in files)
            context.load_verify_locations(files[0])
            context.verify_mode = ssl.CERT_REQUIRED
        return context


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that hang up or distrust the certificate are part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = Request(self.command, path, query, self.headers, self._body())
        self.server.web.requests.append(request)
        status, headers, body = self.server.web.answer(request)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *_):
        """`Web.requests` is the log."""

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body
