"""Small web servers on loopback, for the product to call."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class _Files(SimpleHTTPRequestHandler):
    def do_GET(self):
        if "private" in self.path and self.headers["Authorization"] != "Bearer secret":
            return self.send_error(403)
        return super().do_GET()


def sharing(folder):
    """Files with "private" in their names need the bearer token "secret"."""
    return listening(partial(_Files, directory=folder))
