"""Writes `0.2.0.zip`: what that release stored for some generated pages. Run it with commit 05a571d installed.

`edits.json` has the collection's hands before its first edit, and after each one that is still in its log.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page

SMALL = {"codebook": {"gaussians": 6, "pca": 12, "sample": 8000}, "whitening": {"copies": 4, "between": 0}}
TRAINING = {"train.outline": {"epochs": 1, "steps": 5, "batch": 64, "copies": 0}}
LINES = "".join(
    f'<TextLine id="l{top}"><Coords points="0,{top} 900,{top} 900,{top + 99} 0,{top + 99}"/></TextLine>'
    for top in range(40, 540, 100)
)
LAYOUT = (
    '<PcGts><Page imageWidth="900" imageHeight="580">'
    f'<TextRegion id="r"><Coords points="0,0 900,0 900,580 0,580"/>{LINES}</TextRegion></Page></PcGts>'
)


def write(name, *parts):
    """One below the other, each by its writer and page number."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack([write_page(*part, lines=5, width=900) for part in parts]) > 127).save(name)


def state(collection):
    hands = collection.hands()
    return {
        "hands": sorted(map(sorted, hands)),
        "writers": {member.name: member.writer for members in hands.members for member in members},
        "notes": hands.notes,
        "page_notes": hands.page_notes,
    }


def edit(collection):
    def hand_of(page):
        hands = collection.hands()
        return next(hand for hand, names in zip(hands.ids, hands, strict=True) if page in names)

    edits = {
        "none": lambda: None,
        "name": lambda: collection.name(hand_of("w0/0.png"), "Zoë"),
        "note on a hand": lambda: collection.note("Upright,\nand <round>", hand=hand_of("w0/0.png")),
        "note on a page": lambda: collection.note("Torn", page="w2/0.png"),
        "move to a new hand": lambda: collection.move("w2/1.png"),
        "move to a hand": lambda: collection.move("w4/1.png", hand_of("w0/0.png")),
        "merge": lambda: collection.merge([hand_of("w4/0.png"), hand_of("w6/0.png")]),
        "move a passage": lambda: collection.move("w2/0.png", region=(0, 340, 900, 240)),
        "relabel": lambda: collection.relabel({"w2/1.png": "=Bob"}),
    }
    states = {}
    for name, make_edit in edits.items():
        make_edit()
        states[name] = state(collection)
    collection.note("Taken back", page="w0/0.png")
    collection.undo()
    return states


def make():
    for writer in range(100, 124):
        for page in range(2):
            write(f"clerks/{writer}/{page}.png", (writer, page))
    wf.fit("clerks", out="kept/model.npz", labels="folders", overrides=SMALL)
    with chdir("kept"):
        for writer in range(0, 8, 2):
            for page in range(2):
                write(f"scans/w{writer}/{page}.png", (writer, page))
        Path("scans/w0/1.xml").write_text(LAYOUT)
        wf.benchmark("scans", model="model.npz", out="benchmark", distances=True)
        wf.evaluate("benchmark/distances.csv", "benchmark/labels.csv", out="evaluate")
        wf.tune("scans", "model.npz", grid="grid.csv", overrides={"fusion.steps": 2})
        wf.encode("scans", "model.npz", out="vectors.npz")
        wf.compare("scans/w0/0.png", "scans/w0/1.png", model="model.npz", out="comparison.html")
        wf.binarize("scans/w0/0.png", "binarize")
        Image.fromarray(write_page(0, 0, lines=1, width=300) > 127).save("word.png")
        wf.inspect("word.png", "inspect", overrides={"sources": ["cgd"]})
        wf.hands("scans/w0", "hands")
        wf.train("writer", "scans", "train", overrides=TRAINING)
        write("more/two-hands.png", (6, 2), (9, 0))
        write("more/removed.png", (7, 0))
        Image.new("1", (300, 300), 1).save("more/blank.png")
        for folder in ("scans", "more"):
            wf.index(folder, "collection", model="model.npz")
        wf.Collection("collection").remove(["removed.png"])
        wf.cluster("collection", out="cluster")
        Path("edits.json").write_text(json.dumps(edit(wf.Collection("collection")), indent=1))


if __name__ == "__main__":
    archive = Path(__file__).absolute().with_name("0.2.0")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make()
        shutil.make_archive(archive, "zip", "kept")
