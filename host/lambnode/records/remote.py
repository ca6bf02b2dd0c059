"""A file on a web server, read through range requests as if it were on disk."""

import io
import re
import time
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from lambnode.errors import InputError

_TIMEOUT_S = 60
_PAUSES_S = (0, 0.5, 2, 8)


class RemoteFile(io.RawIOBase):
    """Reads that follow one another share a request. A broken one goes on from its last byte."""

    def __init__(self, url: str) -> None:
        self._response: HTTPResponse | None = None
        if not re.match(r"https?://", url):
            raise InputError(f"{url}: not an http or https address. Correct it.")
        self.url = url
        self._position = self._stop = self._wanted_until = self.size = 0
        self._read_some(memoryview(bytearray(1)), 1)

    def expect(self, until: int) -> None:
        """The reads to come run up to this offset, so one request can serve them all."""
        self._wanted_until = until

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = max(0, (0, self._position, self.size)[whence] + offset)
        if position != self._position:
            self._hang_up()
        self._position = position
        return position

    def readall(self) -> bytes:
        return self.read(max(0, self.size - self._position)) or b""

    def readinto(self, buffer: "memoryview | bytearray") -> int:  # type: ignore[override]
        view = memoryview(buffer)[: max(0, self.size - self._position)]
        done = 0
        while done < len(view):
            stop = max(self._position + len(view) - done, min(self._wanted_until, self.size))
            done += self._read_some(view[done:], stop)
        return done

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._response:
            self._response.close()
        self._response = None

    def _read_some(self, view: memoryview, stop: int) -> int:
        for pause_s in _PAUSES_S:
            time.sleep(pause_s)
            try:
                self._response = self._response or self._request(stop)
                if not (count := self._response.readinto(view[: self._stop - self._position])):
                    raise ConnectionError("the server hung up")
            except (OSError, HTTPException) as error:
                self._hang_up()
                cause = error
                if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                    break
            else:
                self._position += count
                if self._position == self._stop:
                    self._hang_up()
                return count
        raise InputError(
            f"{self.url}: the download stopped ({cause}). Check the address and the connection, "
            "then run the same command again; it keeps what it has."
        )

    def _request(self, stop: int) -> HTTPResponse:
        headers = {"Range": f"bytes={self._position}-{stop - 1}", "User-Agent": "lambnode"}
        response = urlopen(Request(self.url, headers=headers), timeout=_TIMEOUT_S)
        sent = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", response.headers.get("Content-Range", ""))
        if response.status != 206 or not sent or int(sent[1]) != self._position:
            response.close()
            raise InputError(
                f"{self.url}: the server does not answer range requests. Download the whole zip "
                "in a browser; lambnode reads it in place."
            )
        if self.size not in (0, int(sent[3])):
            response.close()
            raise InputError(f"{self.url}: the file changed meanwhile. Run the command again.")
        self._stop, self.size = int(sent[2]) + 1, int(sent[3])
        return response
