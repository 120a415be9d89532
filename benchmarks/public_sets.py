"""Write out the sets that come from public repositories.

    python -m benchmarks.public_sets REPOSITORIES OUT [SET ...]

REPOSITORIES holds clones of them, under any names. Each set becomes OUT/<set>/, with its images, their ALTO files and a
manifest.csv in reading order. Pages of one group share a sheet, and do not count as matches.

`public_sets.txt` lists each set's images, so that every copy of a repository gives the same set. It leaves out those
of 4 MiB and more.
"""

import csv
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

LISTS = Path(__file__).with_suffix(".txt")

type Entry = tuple[str, str, str, str]  # An image's path in the repository and in the set, its writer, its group.


@dataclass(frozen=True)
class Clone:
    folder: Path
    commit: str

    def read(self, path: str) -> bytes | None:
        done = subprocess.run(["git", "-C", self.folder, "show", f"{self.commit}:{path}"], capture_output=True)
        return None if done.returncode else done.stdout


@dataclass(frozen=True)
class PublicSet:
    repository: str  # On GitHub.
    commit: str
    label: Callable[[Sequence[str], Clone], Iterator[Entry]]
    has_alto: bool = True


def eutyches(images: Sequence[str], _: Clone) -> Iterator[Entry]:
    """Leiden, Voss. Lat. O. 41, ff. 2r–32v: four scribes of the 9th century. A group is a bifolium.

    Hands and quires follow VLO41/XML-XSLT/VLO41_TEI_edition.xml. M2 starts on line 4 of 22r. 30r and 33r, each half in
    another hand, are left out. Later hands gloss the text.
    """
    starts, quires = {"02r": "M1", "22r": "M2", "28v": "M3", "30v": "M4"}, [(2, 9), (10, 19), (20, 27), (28, 33)]
    for image in images:
        page = PurePosixPath(image).stem[1:]
        leaf = int(page[:2])
        (conjoint,) = (first + last - leaf for first, last in quires if first <= leaf <= last)
        scribe = starts[max(start for start in starts if start <= page)]
        yield image, f"f{page}.jpg", scribe, f"bifolium{min(leaf, conjoint)}"


def otinel(images: Sequence[str], _: Clone) -> Iterator[Entry]:
    """Vatican, Reg. lat. 1616, ff. 93–102 and 109–124: two scribes. A group is a leaf.

    The change is the handShift at 109r in xml_src/transcr_Otin_A.xml of Jean-Baptiste-Camps/Geste, commit 71737a2.
    """
    for image in images:
        page = image.rpartition("_")[2]
        yield image, f"f{page}", "Ot1" if int(page[:3]) < 109 else "Ot2", f"leaf{page[:3]}"


def book_hands(images: Sequence[str], _: Clone) -> Iterator[Entry]:
    """CREMMA Medieval without `otinel`: mostly Gothic book hands. The label is the manuscript."""
    for image in images:
        name = image.removeprefix("data/")
        yield image, name, name.partition("/")[0], name


def copyists(images: Sequence[str], _: Clone) -> Iterator[Entry]:
    """Spreads from one letter book of Constance de Salm, sorted by copyist by Sébastien Biay.

    A spread with several hands is filed under one of them.
    """
    for image in images:
        copyist, spread = re.fullmatch(r".*/mainCdS02_Konv(\w+)/(?:\w+/)?CdS02_(.+)\.jpg", image).groups()
        yield image, f"{spread}.jpg", f"hand{copyist}", spread


def forms(images: Sequence[str], clone: Clone) -> Iterator[Entry]:
    """CREMMA Wikipedia: volunteers' copies, on a form that also shows the printed text."""
    rows = csv.DictReader(clone.read("public_metadata.csv").decode().splitlines())
    writers = {row["filename"]: row["writer_name"] for row in rows}
    for image in images:
        file = PurePosixPath(image).name
        sheet = file.removesuffix(".out.png")
        yield image, f"{sheet}.png", writers[file], sheet


MEDIEVAL = "HTR-United/cremma-medieval", "bc4a105f6e8316a9b30d9ce5d98dda2ba947d7d4"
SETS = {
    "eutyches": PublicSet("malamatenia/Eutyches", "ec1b73812ceae6bd72db4fa69d5963447ddbe50d", eutyches),
    "otinel": PublicSet(*MEDIEVAL, otinel),
    "book-hands": PublicSet(*MEDIEVAL, book_hands),
    "copyists": PublicSet("sbiay/CdS-edition", "7d56a7aa6fba343b222726105a5fd9c040a31b55", copyists, has_alto=False),
    "forms": PublicSet("HTR-United/cremma-wikipedia", "5cd61fb74a976e23fa23df5811fc05c4424199ce", forms),
}


def pinned_images(name: str) -> list[str]:
    """The file has a line `[set] folder` before the names of that folder's images."""
    images, current, folder = [], "", ""
    for line in LISTS.read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[(.+)] (.+)", line):
            current, folder = heading.groups()
        elif current == name:
            images.append(f"{folder}/{line}")
    return images


def find_clone(repositories: Path, public: PublicSet) -> Clone:
    """It is known by its commit. It may be bare, and may lie a folder further down."""
    for folder in sorted([*repositories.glob("*/"), *repositories.glob("*/*/")]):
        if (clone := Clone(folder, public.commit)).read("") is not None:
            return clone
    address = f"https://github.com/{public.repository}"
    sys.exit(f"No clone in {repositories} has commit {public.commit[:7]}. There, run: git clone {address}")


def write_set(public: PublicSet, images: Sequence[str], clone: Clone, out: Path) -> None:
    entries = list(public.label(images, clone))
    for image, name, *_ in entries:
        if (contents := clone.read(image)) is None:
            sys.exit(f"The clone {clone.folder} lacks {image}.")
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(contents)
        if public.has_alto and (alto := clone.read(str(PurePosixPath(image).with_suffix(".xml")))):
            (out / name).with_suffix(".xml").write_bytes(alto)
    with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        rows = sorted({entry[1:] for entry in entries})
        csv.writer(file, lineterminator="\n").writerows([("path", "writer", "group"), *rows])


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(SETS):
        sys.exit(f"{__doc__}\nThe sets are {', '.join(SETS)}.")
    for chosen in sys.argv[3:] or SETS:
        found = find_clone(Path(sys.argv[1]), SETS[chosen])
        write_set(SETS[chosen], pinned_images(chosen), found, Path(sys.argv[2], chosen))
