"""The IAM database: forms such as `a01-000u.png`, with writers in `forms.txt` or in each form's XML."""

import re
from pathlib import Path

from writer_features.datasets.dataset import Dataset, KnownDataset, Tree, by_writer
from writer_features.errors import DataError, PageError
from writer_features.pages.layout import parse_xml

NAME = re.compile(r"[a-z]\d\d-\d{3}[a-z]?")
FOLDER = re.compile(r"forms([A-Z]-[A-Z])?", re.IGNORECASE)
FORMS, WRITERS = 1539, 657


def _forms(tree: Tree) -> list[Path]:
    return sorted((path for path in tree.images if NAME.fullmatch(path.stem)), key=lambda path: path.stem)


def _listed_writers(tree: Tree) -> dict[str, str]:
    """The list is also sought beside the folder, for those who name `forms/` itself."""
    places = [path for path in tree.files if path.name == "forms.txt"] + [tree.root.parent / "ascii" / "forms.txt"]
    lines = next((path.read_text("latin-1").splitlines() for path in places if path.is_file()), [])
    return {fields[0]: fields[1] for fields in map(str.split, lines) if len(fields) > 1}


def _writer_in(xml: Path | None) -> str | None:
    try:
        return parse_xml(xml).get("writer-id") if xml else None
    except PageError:  # Reported when the page is read.
        return None


def _load(tree: Tree, protocol: str) -> Dataset:
    listed, pages = _listed_writers(tree), []
    for path in _forms(tree):
        xml = tree.xml_by_name.get(f"{path.stem}.xml")
        pages.append(tree.sample(path, writer=listed.get(path.stem) or _writer_in(xml), layout=xml, form=True))
    if protocol == "all":
        return Dataset("IAM", pages, key="iam", complete=FORMS)
    if unlabelled := [page.name for page in pages if page.writer is None]:
        raise DataError(f"The writer of {unlabelled[0]} is unknown: IAM needs ascii/forms.txt or the folder xml/.")
    samples = [
        sample for forms in by_writer(pages).values() for sample in (forms[:2] if forms[1:] else forms[0].halves())
    ]
    notes = ["Two samples a writer: the first two forms, or the halves of an only form."]
    # With forms missing, others take their place or are halved: the count alone would not show it.
    missing = len(pages) < FORMS and len(samples) == 2 * WRITERS
    return Dataset("IAM", samples, [], "iam", protocol, FORMS if missing else 2 * WRITERS, notes)


def _recognizes(tree: Tree) -> bool:
    """Forms that a user has sorted into folders, and that come without IAM's labels, are a plain folder."""
    forms = _forms(tree)
    folders = {path.parent for path in forms if not FOLDER.fullmatch(path.parent.name)}
    is_labelled = bool(_listed_writers(tree)) or any(f"{path.stem}.xml" in tree.xml_by_name for path in forms)
    return bool(forms) and (is_labelled or len(folders) < 2)


DATASET = KnownDataset(("paper", "all"), _recognizes, _load)
