"""An API server with TLS and one node. It prints its port, and ends with its input.

Its arguments are the name of its certificate in the current folder, and the token that it accepts in place of a client's
certificate. The user `lister` may not get a node by name.
"""

import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SHOWN, TOKEN = sys.argv[1:]
NODE: dict[str, Any] = {"metadata": {"name": "worker", "resourceVersion": "1", "annotations": {}}, "spec": {}}


def merge(old: dict[str, Any], patch: dict[str, Any]) -> None:
    for key, value in patch.items():
        if value is None:
            old.pop(key, None)
        elif isinstance(value, dict):
            merge(old[key], value)
        else:
            old[key] = value


class Handler(BaseHTTPRequestHandler):
    def reply(self, code: int, body: dict[str, Any]) -> None:
        data = json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        if not self.connection.getpeercert() and self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401, {"status": "Failure", "code": 401})
        elif "/nodes/" not in self.path:
            self.reply(200, {"metadata": {}, "items": [NODE]})
        elif self.headers["Impersonate-User"] == "lister":
            self.reply(403, {"status": "Failure", "code": 403})
        else:
            self.reply(200, NODE)

    def do_PATCH(self) -> None:
        merge(NODE, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.reply(200, NODE)

    def log_message(self, format: str, *args: Any) -> None:
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(f"{SHOWN}.crt", f"{SHOWN}.key")
context.load_verify_locations("authority.crt")
context.verify_mode = ssl.CERT_OPTIONAL
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
