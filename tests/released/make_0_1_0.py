"""Writes `0.1.0.zip`: what that release stored for some generated pages. Run it with commit db7357d installed."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page

SMALL = {"codebook": {"gaussians": 4, "pca": 12, "sample": 8000}, "whitening": {"copies": 4, "between": 0}}
LAYOUT = (
    '<PcGts><Page imageWidth="900" imageHeight="480">'
    '<TextRegion id="{}" production="{}"><Coords points="0,0 900,0 900,480 0,480"/></TextRegion></Page></PcGts>'
)


def write(name, writer, page):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(write_page(writer, page, lines=4, width=900) > 127).save(name)


def make():
    for writer in range(100, 124):
        for page in range(2):
            write(f"clerks/{writer}/{page}.png", writer, page)
    options = {"labels": "folders", "cache": "cache"}
    wf.fit("clerks", out="kept/model.npz", overrides=SMALL, **options)
    with chdir("kept"):
        options["cache"] = "../cache"
        for writer in range(3):
            for page in range(2):
                write(f"scans/w{writer}/{page}.png", writer, page)
        wf.benchmark("scans", model="model.npz", out="benchmark", distances=True, **options)
        wf.encode("scans", "model.npz", out="vectors.npz", cache="../cache")
        wf.compare("scans/w0/0.png", "scans/w0/1.png", model="model.npz", out="comparison.html", cache="../cache")
        wf.binarize("scans/w0/0.png", "binarize")
        Image.fromarray(write_page(0, 0, lines=1, width=300) > 127).save("word.png")
        wf.inspect("word.png", "inspect", overrides={"sources": ["cgd"]})
        # A page that its XML calls print, and one that is indexed twice because its XML was edited.
        write("scans/w2/print.png", 2, 2)
        Path("scans/w2/print.xml").write_text(LAYOUT.format("a", "printed"))
        for edit in "ab":
            Path("scans/w1/0.xml").write_text(LAYOUT.format(edit, "handwritten-cursive"))
            wf.index("scans", "collection", model="model.npz", **options)
        wf.Collection("collection").relabel({"w0/1.png": "Zoë"})
        wf.cluster("collection", out="cluster", cache="../cache")


if __name__ == "__main__":
    archive = Path(__file__).absolute().with_name("0.1.0")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        shutil.make_archive(archive, "zip", "kept")
