"""Names that are not UTF-8, as old archives and Windows shares have them."""

import json
import os
import shutil
import sys

import pytest

ODD = os.fsdecode(b"caf\xe9")
COMMANDS = """
hands @ --out @-hands
binarize @ --out @-ink
inspect @/@/@.png --out @-sheets
fit @ --labels folders --out @.npz QUICK
tune @ --model @.npz --out @-tuned.npz --grid @.csv
encode @ --model @.npz --out @-vectors.npz
benchmark @ --model @.npz --out @-benchmark --distances
evaluate @-vectors.npz @ --out @-evaluated
evaluate @-benchmark/distances.csv @-benchmark/labels.csv
compare @/@/@.png @/generated-011 --model @.npz --out @.html
index @ --collection @-archive --labels folders --cache @-cache
search @/@/@.png --collection @-archive
cluster --collection @-archive --out @-clusters
collection note @ --page @/@.png --collection @-archive
collection relabel @/@.png --writer @@ --collection @-archive
collection history --collection @-archive
collection info --pages --collection @-archive
cache info --cache @-cache
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_every_command_takes_them(pages, cli, quick_flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for writer, folder in {"generated-010": ODD, "generated-011": "generated-011", "generated-012": "third"}.items():
        shutil.copytree(pages / "test" / writer, tmp_path / ODD / folder)
    (tmp_path / ODD / ODD / "page-1.png").rename(tmp_path / ODD / ODD / f"{ODD}.png")
    (tmp_path / ODD / ODD / f"{ODD}.jpg").write_text("no image")
    for line in COMMANDS.strip().replace("QUICK", " ".join(quick_flags)).splitlines():
        command = line.replace("@", ODD).split()
        if line.split()[0] not in ("evaluate", "collection", "cache"):
            command.append("--jobs=1")
        plain, as_json = cli(*command), cli(*command, "--json")
        assert not plain.failed and json.loads(as_json.out), (line, plain.err)
    for file in (file for kind in ("html", "csv", "xml", "json", "tex") for file in tmp_path.rglob(f"*.{kind}")):
        file.read_bytes().decode()
    assert r"caf\udce9.png" in (tmp_path / f"{ODD}-hands/hands.csv").read_text(encoding="utf-8")
