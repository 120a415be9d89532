import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="the extra 'deep' is not installed")

import timm  # noqa: E402
from safetensors.torch import save_file  # noqa: E402

import writer_features as wf  # noqa: E402
from writer_features import settings  # noqa: E402
from writer_features.datasets.dibco import f_measure  # noqa: E402
from writer_features.datasets.generated import write_page  # noqa: E402
from writer_features.deep.encoder import PooledResNet  # noqa: E402
from writer_features.deep.unet import ink_logits, load_unet  # noqa: E402
from writer_features.errors import ModelError  # noqa: E402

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
