import numpy as np
import pytest

import writer_features as wf
from writer_features.datasets.dataset import Dataset
from writer_features.datasets.generated import write_page
from writer_features.pages.sample import Page, Sample


@pytest.fixture(scope="module")
def dataset():
    pages = [(writer, write_page(writer, page, lines=1, width=500)) for writer in range(40) for page in range(4)]
    return Dataset("Any", [Sample(str(n), Page(image), writer=str(writer)) for n, (writer, image) in enumerate(pages)])


@pytest.mark.parametrize("two_scripts", [True, False])
def test_the_bridge_is_on_only_where_it_helps_unseen_writers(two_scripts, dataset, tmp_path):
    """With two scripts, a writer's pages share less across them than within, and so do strangers'."""
    rng, writers, script = np.random.default_rng(0), np.arange(160) // 4, np.arange(160) % 2 * two_scripts
    hands, hands_in_script, scripts, noise = (rng.normal(size=(n, 300)) for n in (40, 80, 2, 160))
    vectors = 0.5 * hands[writers] + 0.5 * hands_in_script[2 * writers + script] + 0.4 * scripts[script] + 0.7 * noise
    np.savez(tmp_path / "own.npz", names=[page.name for page in dataset.pages], vectors=vectors)
    overrides = {"sources": ["own"], "whitening.enabled": False}
    assert wf.fit(dataset, vectors={"own": tmp_path / "own.npz"}, overrides=overrides, jobs=1).bridges == two_scripts
