import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")

import writer_features as wf  # noqa: E402
from writer_features.deep.outline import OutlineNetwork  # noqa: E402
from writer_features.descriptors.walk import CHANNELS  # noqa: E402
from writer_features.errors import DataError, ModelError  # noqa: E402
from writer_features.settings import SHIPPED_UNET  # noqa: E402
from writer_features.sources.outline import SHIPPED_OUTLINE  # noqa: E402
from writer_features.training.outline import SHAPE, SPAN, classification_and_reconstruction_loss  # noqa: E402

TINY = {"train.outline": {"epochs": 2, "steps": 15, "batch": 128, "copies": 1}}
TRAINED = "The weights of the source outline were trained on"


def test_training_on_short_spans_sees_what_a_whole_walk_gives():
    torch.manual_seed(0)
    network, whole = OutlineNetwork().eval(), torch.randn(1, CHANNELS, 1, 40)
    spans = torch.cat([whole[..., first : first + SPAN] for first in range(40 - SPAN + 1)])
    torch.testing.assert_close(network(spans)[:, :, 0, 0], network(whole)[0, :, 0].T, atol=1e-5, rtol=0)


def test_the_loss_worked_by_hand():
    outputs = torch.tensor([[0, 0, 0.2], [np.log(3), 0, 0.4]])  # Two logits, and the error of the reconstruction.
    expected = (np.log(2) + np.log(4)) / 2 + SHAPE * 0.3
    assert classification_and_reconstruction_loss(outputs, torch.tensor([0, 1])).item() == pytest.approx(expected)


@pytest.mark.parametrize("labels", ["auto", "none"])
def test_own_weights_are_learned_and_a_benchmark_on_their_pages_says_so(labels, pages, quick, tmp_path):
    trained = wf.train("writer", pages / "train", tmp_path, labels=labels, overrides=TINY, jobs=1)
    assert trained.curves[1]["loss"] < trained.curves[0]["loss"]
    own = quick["overrides"] | {"sources": ["outline"], "outline.weights": str(trained.weights)}
    unseen = wf.benchmark(pages, overrides=own, jobs=1)
    assert unseen.final["top1"] > 80 and not any(TRAINED in note for note in unseen.notes)
    seen = wf.benchmark(pages / "train", train=pages / "test", overrides=own, jobs=1)
    assert any(f"{TRAINED} 18 pages" in note for note in seen.notes)


def test_fusion_deep_works_as_installed(cli, pages, quick_flags, tmp_path):
    outcome = cli("benchmark", pages, "--pipeline", "fusion-deep", "--out", tmp_path, *quick_flags)
    assert not outcome.failed and "K&S&C&W&O" in outcome.out and TRAINED not in outcome.err
    assert SHIPPED_OUTLINE.stat().st_size < 5_000_000


def test_the_shipped_weights_know_their_pages_also_when_resized(real_data, quick, pages, tmp_path):
    for file in sorted((real_data / "icdar2013" / "experimental_dataset_2013").iterdir())[2:6]:
        with Image.open(file) as image:
            image.convert("L").resize([side * 4 // 5 for side in image.size]).save(tmp_path / f"{file.stem}.png")
    result = wf.benchmark(tmp_path, train=pages, pipeline="fusion-deep", **quick)
    assert any(f"{TRAINED} 4 pages" in note for note in result.notes)


def test_what_is_refused(pages, tmp_path):
    with pytest.raises(DataError, match="four pages without labels"):
        wf.train("writer", pages / "train" / "generated-000", tmp_path, labels="none", jobs=1)
    with pytest.raises(ModelError, match="weights of a U-Net"):
        wf.fit(pages, pipeline="fusion-deep", overrides={"outline.weights": str(SHIPPED_UNET)}, jobs=1)
