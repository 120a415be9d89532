"""Fetch what a manifest names: politely, within bounds, and never from a private host that the user did not name."""

import ipaddress
import socket
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry, Url, parse_url

from writer_features import __version__
from writer_features.digests import digest
from writer_features.errors import DataError

ATTEMPTS, MOST_REDIRECTS = 5, 8
FIRST_PAUSE, LONGEST_PAUSE, PATIENCE = 0.5, 300, 60  # Seconds: after a failure; that a server may ask for; of silence.
BUSY = {429, 500, 502, 503, 504}
NAT64 = ipaddress.ip_network("64:ff9b::/96")


class DownloadError(DataError):
    """One address that cannot be fetched."""


class _PassingError(DownloadError):
    """Another attempt may succeed."""


def is_public(address: str) -> bool:
    """
    >>> [is_public(own) for own in ("8.8.8.8", "192.168.1.1", "::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "224.0.0.1")]
    [True, False, False, False, False, False]
    """
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        inner = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in NAT64 else None)
        if inner or ip.is_site_local:
            return bool(inner) and is_public(str(inner))
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


@dataclass
class Downloader:
    """Threads may share one. When the server asks one of them to wait, all do."""

    folder: Path
    named: str | None = None  # The address that the user gave. Its host may be private.
    _resume_at: float = 0
    _stopped: threading.Event = field(default_factory=threading.Event)

    def stop(self) -> None:
        """Every download ends soon, as it must after Ctrl-C."""
        self._stopped.set()

    def file_of(self, address: str, suffix: str) -> Path:
        return self.folder / (digest(address) + suffix)

    def fetch(self, address: str, suffix: str, most_bytes: int) -> Path:
        """Into `file_of`, whole or not at all. What arrived of a broken download is kept, and the next one goes on."""
        file = self.file_of(address, suffix)
        self.folder.mkdir(parents=True, exist_ok=True)
        for attempt in range(ATTEMPTS):
            try:
                with _partial(file) as part:
                    self._transfer(address, part, most_bytes)
                    part.replace(file)
                    _validator(part).unlink(missing_ok=True)
                    return file
            except (_PassingError, HTTPError, ConnectionError, TimeoutError) as error:
                failure = error
                self._wait(FIRST_PAUSE * 2**attempt * (attempt < ATTEMPTS - 1))
        raise DownloadError(
            str(failure) if isinstance(failure, DownloadError) else "the connection failed"
        ) from failure

    def _transfer(self, address: str, part: Path, most_bytes: int) -> None:
        validator = _validator(part)
        held = part.stat().st_size if part.exists() and validator.exists() else 0
        headers = {"Range": f"bytes={held}-", "If-Range": validator.read_text("utf-8")} if held else {}
        with self._response(address, headers) as response:
            if response.status in BUSY:
                self._heed(response.headers.get("Retry-After", "0"))
                raise _PassingError(f"the server is busy or failing (status {response.status})")
            goes_on = response.status == 206 and response.headers.get("Content-Range", "").startswith(f"bytes {held}-")
            if response.status != 200 and not goes_on:
                part.unlink(missing_ok=True)
                raise (_PassingError if held else DownloadError)(f"the server answered with status {response.status}")
            if response.headers.get("Content-Type", "").startswith("text/html"):
                raise DownloadError("the server sent a web page")
            if not goes_on:
                _note_version(response.headers, validator)
            with part.open("ab" if goes_on else "wb") as file:
                while file.tell() + (response.length_remaining or 0) <= most_bytes:
                    if not (chunk := response.read1(2**16)):
                        return
                    file.write(chunk)
                    self._wait(0)
            part.unlink()
            raise DownloadError(f"it is larger than the limit of {most_bytes // 2**20} MB")

    def _wait(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise DownloadError("it was stopped")

    def _heed(self, retry_after: str) -> None:
        with suppress(InvalidHeader):
            self._resume_at = max(self._resume_at, time.monotonic() + Retry().parse_retry_after(retry_after))

    @contextmanager
    def _response(self, address: str, headers: Mapping[str, str]) -> Iterator[urllib3.BaseHTTPResponse]:
        for _ in range(MOST_REDIRECTS):
            while (pause := self._resume_at - time.monotonic()) > 0:
                if pause > LONGEST_PAUSE:
                    raise DownloadError(f"the server asks to come back in {pause / 60:.0f} minutes")
                self._wait(pause)
            url = _parse(address)
            sent = {"Host": url.netloc or "", "User-Agent": f"writer-features/{__version__}", **headers}
            with self._connect(url) as pool:
                response = pool.urlopen("GET", url.request_uri, headers=sent, redirect=False, preload_content=False)
                with response:
                    if not (location := response.get_redirect_location()):
                        yield response
                        return
            try:
                address = urljoin(address, location)
            except ValueError as error:
                raise DownloadError("it redirects to an invalid address") from error
        raise DownloadError("it redirects too often")

    def _connect(self, url: Url) -> urllib3.HTTPConnectionPool:
        """To the very address that was checked: a second look-up might give another."""
        host, is_secure = (url.host or "").strip("[]"), url.scheme == "https"
        port = url.port or (443 if is_secure else 80)
        try:
            found = [str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        except (OSError, UnicodeError) as error:
            raise DownloadError(f"the host {host} is not known") from error
        if not (self.named and url.host == _parse(self.named).host) and not all(map(is_public, found)):
            raise DownloadError(f"{host} is no public host, and not the one that you named")
        address = min(found, key=lambda address: ":" in address)  # Many networks have no route for IPv6.
        if is_secure:
            return urllib3.HTTPSConnectionPool(address, port, PATIENCE, retries=False, server_hostname=host)
        return urllib3.HTTPConnectionPool(address, port, PATIENCE, retries=False)


def _parse(address: str) -> Url:
    try:
        url = parse_url(address)
    except ValueError as error:
        raise DownloadError("its address is invalid") from error
    if url.scheme not in ("http", "https") or not url.host:
        raise DownloadError("only http and https addresses are followed")
    return url


@contextmanager
def _partial(file: Path) -> Iterator[Path]:
    """What has arrived so far, under a name of this attempt's own, so that two runs never write to one file."""
    waiting, scratch = file.with_suffix(".part"), file.with_name(f"{file.stem}-{uuid.uuid4().hex}.part")

    def move(source: Path, target: Path) -> None:
        with suppress(FileNotFoundError):
            source.replace(target)
            _validator(source).replace(_validator(target))

    move(waiting, scratch)
    try:
        yield scratch
    finally:
        move(scratch, waiting)
        _validator(scratch).unlink(missing_ok=True)


def _validator(part: Path) -> Path:
    return part.with_suffix(".version")


def _note_version(headers: Mapping[str, str], validator: Path) -> None:
    """Only a file that is known to be unchanged can be continued."""
    tag = headers.get("ETag", "W/")
    version = headers.get("Last-Modified") if tag.startswith("W/") else tag
    validator.unlink(missing_ok=True)
    if version and "Content-Encoding" not in headers:
        validator.write_text(version, "utf-8")
