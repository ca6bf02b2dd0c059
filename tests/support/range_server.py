"""A web server on the loopback address that answers range requests after a redirect."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        content = server.files.get(self.path.rpartition("/")[2])
        if content is None or server.budget_bytes <= 0:
            return self.send_error(404 if content is None else 403)
        if not self.path.startswith("/signed/"):
            self.send_response(302)
            self.send_header("Location", f"/signed{self.path}")
            return self.end_headers()
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = content[first : last + 1] if server.ranges else content
        self.send_response(206 if server.ranges else 200)
        if server.ranges:
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        body = body[: min(server.hang_up_after, server.budget_bytes)]
        server.sent_bytes += len(body)
        server.budget_bytes -= len(body)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(files):
    """Set .ranges, .hang_up_after or .budget_bytes to make it misbehave."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.ranges, server.sent_bytes = files, True, 0
        server.hang_up_after = server.budget_bytes = 2**62
        server.url = f"http://127.0.0.1:{server.server_port}/files"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
