"""A stand-in for a Docker engine with one container, which logs each change to `changes` in the current folder.

With `stdio` it serves one connection on its input and output. Otherwise it prints the port on which it speaks TLS to
clients with a certificate, and ends with its input.
"""

import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CHANGES = Path("changes")


class Engine(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, code: int, data: bytes = b"") -> None:
        self.send_response(code)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        # An engine that is older than the client refuses the client's version.
        if self.path.startswith("/v"):
            return self.reply(400)
        is_paused = CHANGES.exists() and CHANGES.read_text().split()[-1] == "pause"
        state = {"Running": True, "Paused": is_paused, "StartedAt": "2020-01-01T00:00:00Z"}
        self.reply(200, json.dumps({"Id": "c" * 64, "Name": "/db", "State": state}).encode())

    def do_POST(self) -> None:
        with CHANGES.open("a") as log:
            print(self.path.partition("?")[0].rpartition("/")[2], file=log)
        self.reply(204)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class OnStdio(Engine):
    def __init__(self) -> None:
        self.rfile, self.wfile = sys.stdin.buffer, sys.stdout.buffer
        self.handle()


if sys.argv[1:] == ["stdio"]:
    OnStdio()
else:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    context.load_verify_locations("ca.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    server = ThreadingHTTPServer(("127.0.0.1", 0), Engine)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
