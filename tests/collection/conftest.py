import shutil

import pytest

import writer_features as wf
from writer_features.datasets.generated import write_dataset


@pytest.fixture(scope="session")
def clustered(tmp_path_factory):
    """Hands 1, 2 and 3 are writers 10, 12 and 14."""
    folder = tmp_path_factory.mktemp("edits")
    wf.index(
        write_dataset(folder / "scans", range(10, 16, 2), pages=3, lines=6, width=1200), folder / "archive", jobs=1
    )
    assert wf.cluster(folder / "archive").ids == [1, 2, 3]
    return folder


@pytest.fixture
def folder(clustered, tmp_path):
    return shutil.copytree(clustered / "archive", tmp_path / "archive")
