import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage.feature import canny

torch = pytest.importorskip("torch", reason="the extra 'deep' is not installed")

import timm  # noqa: E402
from safetensors.torch import save_file  # noqa: E402

import writer_features as wf  # noqa: E402
from writer_features import settings  # noqa: E402
from writer_features.api.options import start  # noqa: E402
from writer_features.datasets.dibco import f_measure  # noqa: E402
from writer_features.datasets.generated import write_page  # noqa: E402
from writer_features.deep.encoder import PooledResNet  # noqa: E402
from writer_features.deep.patches import find_edges  # noqa: E402
from writer_features.deep.unet import ink_logits, load_unet  # noqa: E402
from writer_features.errors import ModelError  # noqa: E402
from writer_features.extraction.encode import encode_samples  # noqa: E402
from writer_features.model.codebooks import fit_codebooks  # noqa: E402

GREY = write_page(0, 0, lines=3, width=700)
PARCHMENT = np.uint8(
    GREY[..., None] * [0.55, 0.55, 0.45] + [80, 60, 40] + np.random.default_rng(0).normal(0, 4, (*GREY.shape, 1))
)


def test_tiles_leave_no_seam():
    network = load_unet(None).eval()
    np.testing.assert_allclose(
        ink_logits(network, PARCHMENT, tile=256), ink_logits(network, PARCHMENT, tile=1024), atol=1e-3
    )


def test_the_shipped_unet_finds_the_ink(tmp_path):
    Image.fromarray(PARCHMENT).save(tmp_path / "page.png")
    (written,) = wf.binarize(tmp_path / "page.png", tmp_path / "out", method="unet").files.values()
    assert f_measure(~np.asarray(Image.open(written)), GREY < 128) > 85


def test_local_imagenet_weights_keep_their_function_when_rescaled(tmp_path):
    torch.manual_seed(0)
    original, images = timm.create_model("resnet18", zero_init_last=False), torch.randn(4, 3, 64, 64)
    original(images)  # Gives the batch norms statistics.
    save_file(original.state_dict(), tmp_path / "resnet.safetensors")
    backbone = PooledResNet(
        settings.Architecture(backbone="resnet18.a1_in1k", imagenet=str(tmp_path / "resnet.safetensors"))
    ).backbone
    assert backbone.layer3[0].conv2.weight.norm() < 0.6 * original.layer3[0].conv2.weight.norm()
    torch.testing.assert_close(backbone.eval()(images), original.eval().forward_features(images), atol=1e-3, rtol=1e-3)
    with pytest.raises(ModelError, match="resnet50"):
        PooledResNet(settings.Architecture(imagenet=str(tmp_path / "resnet.safetensors")))


def test_without_the_extra_the_install_command_is_given(pages, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from writer_features.cli import main; main()"
    arguments = ["binarize", pages, "--out", tmp_path, "--method", "unet"]
    process = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert process.stderr.strip().endswith("pip install '.[deep]'") and "Traceback" not in process.stderr


@pytest.mark.filterwarnings("ignore:`skimage.feature.canny` is deprecated")  # Its successor is not released.
def test_blurred_edges_are_counted_as_by_scikit_image():
    hairlines = GREY.copy()
    hairlines[:60, ::6] = 160
    ours, theirs = np.count_nonzero(find_edges(hairlines, 3)), canny(hairlines, sigma=3).sum()
    assert ours == pytest.approx(theirs, rel=0.15) and theirs < 0.7 * np.count_nonzero(find_edges(hairlines, 0))


def test_one_shared_network_gives_what_one_in_each_worker_does(own_pages, quick, tmp_path):
    """The way of a GPU, on the CPU."""
    network = {
        "backbone": "resnet18.a1_in1k",
        "imagenet": "random",
        "scale": 0.4,
        "patch": 72,
        "stride": 72,
        "edges": 100,
    }
    overrides = quick["overrides"] | {"sources": ["window", "outline", "network"], "network": network}
    (own_pages / "broken.png").write_text("no image")
    pages, results = wf.load_dataset(own_pages).pages[:6], []
    for shares in (False, True):
        chosen, run = start({"overrides": overrides, "jobs": 1, "cache": tmp_path / str(shares)})
        run.shares_networks = shares
        fitted = fit_codebooks(pages, chosen, run)
        codebooks = results[0][0] if results else fitted
        results.append((fitted, encode_samples(pages, codebooks, chosen, run).raw))
        assert list(run.skipped) == ["broken.png"] and fitted.keys() == {"window", "outline"}
    for name, alone in results[0][1].items():
        assert len(alone) == 5 and np.vecdot(alone, results[1][1][name]).min() > 0.999
