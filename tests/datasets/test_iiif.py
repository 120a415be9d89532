"""Against a server on loopback, written from the specifications of the Presentation and Image APIs."""

import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets import download, iiif
from writer_features.datasets.generated import write_page
from writer_features.errors import DataError


def picture(writer, page):
    Image.fromarray(write_page(writer, page, lines=5)).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


PICTURES = [picture(10, 0), picture(10, 1), picture(12, 0)]


class Library(BaseHTTPRequestHandler):
    """`server.files` has the body of each path. `server.faults` has what its next requests meet first."""

    def do_GET(self):
        server = self.server
        server.asked.append((self.path, self.headers.get("Range"), time.monotonic()))
        with server.lock:
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        time.sleep(server.delay)
        with server.lock:
            server.open -= 1
        fault = (server.faults.get(self.path) or [None]).pop(0)
        body, status, headers = server.files.get(self.path), 200, {"ETag": '"1"'}
        if isinstance(fault, tuple):
            (status, headers), body = fault, b""
        elif body is None:
            status, body = 404, b""
        elif self.headers.get("Range") and self.headers.get("If-Range") == '"1"' and fault != "changed":
            start = int(self.headers["Range"][6:-1])
            status, headers["Content-Range"], body = 206, f"bytes {start}-{len(body) - 1}/{len(body)}", body[start:]
        self.send_response(status)
        for name, value in (headers | ({} if fault == "endless" else {"Content-Length": len(body)})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:5000] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def library(monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Library) as server:
        vars(server).update(files={}, faults={}, asked=[], lock=threading.Lock(), open=0, most_open=0, delay=0)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def publish(library, labels=("f. 10r", "f. 2r", "f. 2r"), version=3, images=None):
    canvases = []
    for number, label in enumerate(labels):
        service = f"{library.url}/iiif/{number}"
        library.files[f"/iiif/{number}/full/{'max' if version == 3 else 'full'}/0/default.jpg"] = PICTURES[number % 3]
        if version == 3:
            body = {
                "id": f"{service}/small.jpg",
                "type": "Image",
                "service": [{"id": service, "type": "ImageService3"}],
            }
            body = {"id": images[number], "type": "Image"} if images else body
            page = {"type": "AnnotationPage", "items": [{"type": "Annotation", "motivation": "painting", "body": body}]}
            canvases.append({"type": "Canvas", "label": {"none": [label]}, "items": [page]})
        else:
            context = {"@context": "http://iiif.io/api/image/2/context.json", "@id": service}
            image = {"@id": f"{service}/small.jpg", "@type": "dctypes:Image", "service": context}
            canvases.append({"@type": "sc:Canvas", "label": label, "images": [{"resource": image}]})
    manifest = {
        2: {"@type": "sc:Manifest", "label": [{"@value": "Codex"}], "sequences": [{"canvases": canvases}]},
        3: {"type": "Manifest", "label": {"la": ["Codex"]}, "items": canvases},
    }
    library.files["/manifest"] = json.dumps(manifest[version]).encode()
    return f"{library.url}/manifest"


def contents(dataset):
    return [page.image.read_bytes() for page in dataset.in_reading_order if page.name not in dataset.failed]


FIRST = "/iiif/0/full/max/0/default.jpg"


@pytest.mark.parametrize("version", [2, 3])
def test_order_labels_and_full_images_are_fetched_once(library, tmp_path, version):
    address = publish(library, version=version)
    for _ in range(2):
        dataset = wf.load_dataset(address, cache=tmp_path)
        assert [page.name for page in dataset.in_reading_order] == ["f. 10r", "f. 2r", "f. 2r (3)"]
        assert (dataset.title, contents(dataset)) == ("Codex", PICTURES)
    assert len(library.asked) == 3 + 2
    del library.files["/manifest"]
    assert "copy in the cache" in wf.load_dataset(address, cache=tmp_path).warnings[0]


def test_the_commands_take_an_address(library, cli, tmp_path):
    address, cache = publish(library, ["../up", "<b>", "f. 2r", "lost"]), ["--cache", tmp_path / "cache", "--jobs=1"]
    del library.files["/iiif/3/full/max/0/default.jpg"]
    pages = json.loads(cli("hands", address, "--out", tmp_path / "out", "--json", *cache).out)
    assert [page["hand"] for page in pages] == [1, 1, 2, None] and "status 404" in pages[3]["skipped"]
    assert {file.name for file in (tmp_path / "out/page-xml").rglob("*.xml")} == {"up.xml", "_b_.xml", "f. 2r.xml"}
    assert "Added: 3" in cli("index", address, "--collection", tmp_path / "archive", *cache).out
    cli("cache", "clear", *cache[:2])
    assert not list((tmp_path / "cache/downloads").iterdir())


@pytest.mark.parametrize("then", [None, "changed"])
def test_a_broken_download_goes_on_in_the_next_run(library, tmp_path, monkeypatch, then):
    monkeypatch.setattr(download, "ATTEMPTS", 1)
    address, library.faults[FIRST] = publish(library, ["1"]), ["cut", then]
    assert wf.load_dataset(address, cache=tmp_path).failed
    assert contents(wf.load_dataset(address, cache=tmp_path)) == PICTURES[:1]
    assert [part for path, part, _ in library.asked if path == FIRST] == [None, "bytes=5000-"]


def test_retry_after_is_obeyed(library, tmp_path):
    address, library.faults[FIRST] = publish(library, ["1"]), [(429, {"Retry-After": "1"})]
    assert contents(wf.load_dataset(address, cache=tmp_path)) == PICTURES[:1]
    first, second = (when for path, _, when in library.asked if path == FIRST)
    assert second - first >= 1


def test_a_long_wait_ends_the_download(library, tmp_path):
    address, library.faults[FIRST] = publish(library, ["1"]), [(503, {"Retry-After": "3600"})]
    assert "60 minutes" in wf.load_dataset(address, cache=tmp_path).failed["1"] and len(library.asked) == 2


def test_few_at_a_time(library, tmp_path):
    library.delay = 0.05
    assert len(contents(wf.load_dataset(publish(library, list("abcdefghij")), cache=tmp_path))) == 10
    assert library.most_open <= 3


@pytest.mark.parametrize("fault", [None, "endless"])
def test_size_is_bounded_with_or_without_a_stated_length(library, tmp_path, monkeypatch, fault):
    monkeypatch.setattr(iiif, "LARGEST_IMAGE", 1000)
    address, library.faults[FIRST] = publish(library, ["1"], images=[library.url + FIRST]), [fault]
    assert "larger than the limit" in wf.load_dataset(address, cache=tmp_path).failed["1"]
    assert [file.suffix for file in (tmp_path / "downloads").iterdir()] == [".json"]


def test_only_the_named_host_may_be_private(library, tmp_path):
    """`localhost` is the same server, by a name that the user did not give."""
    other, own = library.url.replace("127.0.0.1", "localhost"), tmp_path / "own.jpg"
    own.write_bytes(PICTURES[0])
    library.faults = {"/away": [(302, {"Location": other + FIRST})], "/file": [(302, {"Location": own.as_uri()})]}
    library.faults["/moved"] = [(301, {"Location": "/iiif/1/full/max/0/default.jpg"})]
    images = [other + FIRST, f"{library.url}/away", own.as_uri(), f"{library.url}/file", f"{library.url}/moved"]
    dataset = wf.load_dataset(publish(library, list("abcde"), images=images), cache=tmp_path)
    assert ["no public host" in reason for reason in dataset.failed.values()] == [True, True, False, False]
    assert contents(dataset) == [PICTURES[1]] and FIRST not in [path for path, *_ in library.asked]


def test_a_manifest_in_a_file_names_no_host(library, tmp_path):
    publish(library)
    (tmp_path / "manifest.json").write_bytes(b"\xef\xbb\xbf" + library.files["/manifest"])
    assert len(wf.load_dataset(tmp_path / "manifest.json", cache=tmp_path).failed) == 3 and not library.asked


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type": "Collection"}', "one of its manifests"),
        ('{"items": []}', "with images"),
        ('{"items": [3]}', "not JSON of that form"),
        ("[]", "not JSON of that form"),
        ("[" * 100_000, "not JSON of that form"),
        (json.dumps({"items": [{}] * 20_001}), "limit of 20,000"),
    ],
    ids=range(6),
)
def test_other_json_gets_a_message(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(DataError, match=message):
        wf.load_dataset(tmp_path / "a.json", cache=tmp_path)
