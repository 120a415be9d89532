"""The limits of a GPU, acted out on the CPU."""

import subprocess
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="the extra 'deep' is not installed")

import timm  # noqa: E402

import writer_features as wf  # noqa: E402
from writer_features.datasets.generated import write_page  # noqa: E402
from writer_features.deep import device  # noqa: E402
from writer_features.deep.fused import fold_batch_norms  # noqa: E402
from writer_features.deep.patches import Patches  # noqa: E402
from writer_features.deep.unet import measure_levels  # noqa: E402
from writer_features.errors import DeviceError, SettingsError  # noqa: E402
from writer_features.training.stepper import Stepper  # noqa: E402


def holding(most):
    def work(batch):
        if len(batch) > most:
            raise torch.OutOfMemoryError
        return [2 * number for number in batch]

    return work


def test_a_batch_is_halved_until_it_fits():
    assert device.within_memory(holding(2), range(7)) == [0, 2, 4, 6, 8, 10, 12]
    with pytest.raises(DeviceError, match="--device cpu"):
        device.within_memory(holding(0), range(7))


def test_training_names_the_setting_to_lower(pages, tmp_path, monkeypatch):
    monkeypatch.setattr(Stepper, "_step", lambda *_: holding(0)([1]))
    with pytest.raises(DeviceError, match=r"Lower train\.outline\.batch\."):
        wf.train("writer", pages / "train", tmp_path, overrides={"train.outline.copies": 0}, jobs=1)


def test_a_card_without_kernels_is_passed_over(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(device, "_gpu_works", device._gpu_works.__wrapped__)
    assert device.choose_device("auto").type == "cpu"
    with pytest.raises(SettingsError, match="no GPU it can use"):
        device.choose_device("cuda")


def test_a_script_that_draws_batches_as_for_a_gpu_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import torch
from writer_features.training.batches import draw_batches

torch.cuda.set_device, torch.cuda.current_device, torch.Tensor.pin_memory = int, int, torch.Tensor.clone
draw = lambda rng: (torch.tensor(rng.random()), torch.tensor(0))
cpu, gpu = (list(draw_batches(draw, range(40), (0, 0), torch.device(name))) for name in ("cpu", "cuda"))
print(len(gpu), cpu == gpu)
""")
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True) == "40 True\n"


@pytest.mark.parametrize("colour", [False, True])
def test_patches_are_cut_alike_for_training_and_for_encoding(colour):
    grey = write_page(0, 0, lines=1, width=300)
    pixels = np.dstack([grey, grey // 2, grey // 3 + 90]) if colour else grey
    patches = Patches(pixels, measure_levels(pixels) if colour else None, np.array([[40, 30], [70, 111]]), 64)
    for corner, patch in zip(patches.corners, patches.on(torch.device("cpu")), strict=True):
        np.testing.assert_array_equal(patch, patches.cut(*corner, 64))


def test_a_folded_batch_norm_keeps_its_function():
    block, maps = timm.create_model("resnet18").layer1[0], torch.randn(2, 64, 9, 9)
    block(3 * maps + 1)  # Gives the batch norms statistics.
    first, _ = fold_batch_norms(block.eval())
    torch.testing.assert_close(first(maps), block.bn1(block.conv1(maps)), atol=1e-4, rtol=1e-4)
