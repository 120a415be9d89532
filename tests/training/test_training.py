import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch", reason="the extra 'deep' is not installed")

from safetensors.torch import load_file  # noqa: E402

import writer_features as wf  # noqa: E402
from writer_features.datasets.generated import write_page  # noqa: E402
from writer_features.datasets.textures import load_textures  # noqa: E402
from writer_features.errors import ModelError  # noqa: E402
from writer_features.settings import SHIPPED_UNET  # noqa: E402
from writer_features.training import loop  # noqa: E402
from writer_features.training.patches import batch_hard_triplet_loss  # noqa: E402

TINY_ENCODER = {"backbone": "resnet18.a1_in1k", "imagenet": "random"}
TINY_WRITER = {
    "network": TINY_ENCODER | {"scale": 0.4, "patch": 72, "stride": 288, "edges": 100},
    "train.writer": {"crop": 64, "epochs": 1, "steps": 2, "writers": 3, "patches": 2, "rate": 1e-3},
}
TINY_UNET = {"train.unet": {"crop": 32, "batch": 4, "epochs": 3, "steps": 8}}


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    for writer in range(3):
        page = write_page(writer, 0, lines=1, width=300)[60:140]
        Image.fromarray(page // 2 + 90).save(folder / f"{writer}.jpg")
        Image.fromarray(page > 127).save(folder / f"{writer}_GT.png")
    return folder


def test_the_triplet_loss_worked_by_hand():
    vectors = torch.tensor([[1.0, 0], [0, 1], [-1, 0], [-1, 0]])
    # Only the second anchor is not clear of the margin: its match and its nearest stranger are both √2 away.
    assert batch_hard_triplet_loss(vectors, torch.tensor([0, 0, 1, 1])).item() == pytest.approx(0.1 / 4)


def test_an_interrupted_run_ends_as_an_unbroken_one(pairs, tmp_path, monkeypatch):
    whole = wf.train("unet", pairs, tmp_path / "whole", overrides=TINY_UNET)
    assert whole.curves[-1]["loss"] < whole.curves[0]["loss"]
    assert {t.dtype for t in load_file(whole.weights).values() if t.is_floating_point()} == {torch.float16}

    def die_in_the_second_epoch(schedule, epoch, scores, rate=loop.learning_rate):
        if epoch > 1.5:
            raise KeyboardInterrupt
        return rate(schedule, epoch, scores)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "learning_rate", die_in_the_second_epoch)
        wf.train("unet", pairs, tmp_path / "broken", overrides=TINY_UNET)
    resumed = wf.train("unet", pairs, tmp_path / "broken", overrides=TINY_UNET)
    assert [row["loss"] for row in resumed.curves] == pytest.approx([row["loss"] for row in whole.curves], abs=1e-5)
    assert len((tmp_path / "broken" / "curves.csv").read_text().splitlines()) == 4
    with pytest.raises(ModelError, match="differs in: seed"):
        wf.train("unet", pairs, tmp_path / "broken", overrides=TINY_UNET | {"seed": 1})


def test_the_gradient_scaler_is_resumed(pairs, tmp_path, monkeypatch):
    """As on a GPU, but with a scale that doubles at every step."""
    scalers, scaler = [], torch.amp.GradScaler

    def growing(**_):
        scalers.append(scaler("cpu", init_scale=1, growth_interval=1))
        return scalers[-1]

    monkeypatch.setattr(torch.amp, "GradScaler", growing)
    for epochs in (1, 2):
        wf.train(
            "unet", pairs, tmp_path, overrides={"train.unet": {"crop": 32, "batch": 2, "steps": 3, "epochs": epochs}}
        )
    assert [own.get_scale() for own in scalers] == [2**3, 2**6]


def test_two_processes_train_one_network(pairs, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    arguments = [
        "train",
        "unet",
        pairs,
        "--out",
        tmp_path,
        "--json",
        "--device=cpu",
        "--set",
        f"train.unet={TINY_UNET['train.unet']}",
    ]
    process = subprocess.run(
        [*launch, "-m", "writer_features", *arguments], capture_output=True, text=True, timeout=300
    )
    assert process.returncode == 0, process.stderr
    together, alone = (
        json.loads(process.stdout)["curves"],
        wf.train("unet", pairs, tmp_path / "alone", overrides=TINY_UNET).curves,
    )
    # The first process draws the same batches as a lone one, so only the other's gradients make the difference.
    assert together[-1]["loss"] < together[0]["loss"] != pytest.approx(alone[0]["loss"], abs=1e-4)


@pytest.mark.parametrize("recipe", ["dgmp", "unet-dgmp", "unet-tuned-dgmp", "ten", "ten-dgmp", "unet-ten-dgmp"])
def test_each_recipe_trains_and_moves_the_unet_only_if_tuned(recipe, pages, tmp_path):
    trained = wf.train("writer", pages, tmp_path, pipeline=f"wang-{recipe}", overrides=TINY_WRITER, jobs=1)
    weights, shipped = load_file(trained.weights), load_file(SHIPPED_UNET)
    assert ("unet.logit.weight" in weights) == ("unet" in recipe)
    assert any("codewords" in name for name in weights) == ("ten" in recipe)
    if "unet" in recipe:
        assert all(torch.equal(weights[f"unet.{name}"], tensor) for name, tensor in shipped.items()) == (
            "tuned" not in recipe
        )


def test_a_trained_network_is_a_fourth_source(pages, quick, tmp_path):
    weights = wf.train("writer", pages, tmp_path, pipeline="wang-ten-dgmp", overrides=TINY_WRITER, jobs=1).weights
    model = wf.fit(
        pages,
        labels="folders",
        pipeline="jain2014-network",
        jobs=1,
        overrides=quick["overrides"] | {"network.weights": str(weights)},
    )
    assert model.grid.weights.shape == (35, 4)
    result = wf.benchmark(pages, model=model, out=tmp_path / "out", jobs=1)
    assert [row.method for row in result.tables[0].rows] == ["K", "S", "C", "N", "K&S&C&N", "K&S&C&N*"]
    assert wf.encode(pages / "test", model, jobs=1).sources["network"].shape == (18, 32 * 128)
    weights.write_bytes(SHIPPED_UNET.read_bytes())
    with pytest.raises(ModelError, match="other network weights"):
        wf.encode(pages, model)


def test_textures_are_learned(cli, tmp_path):
    rng = np.random.default_rng(0)
    for name, axis in (("rows", (32, 1)), ("columns", (1, 32))):
        (tmp_path / name).mkdir()
        for number in range(20):
            Image.fromarray(np.uint8(rng.integers(256, size=axis) * np.ones((32, 32)))).save(
                tmp_path / name / f"{number}.png"
            )
    small = TINY_ENCODER | {"size": 64, "batch": 8, "epochs": 3, "steps": 8, "rate": 3e-4, "validation": 0.3}
    assert (
        "Test Top-1: 100.0"
        in cli("train", "texture", tmp_path, "--out", tmp_path / ".out", "--set", f"train.texture={small}").out
    )


@pytest.mark.parametrize(
    ("images", "lists", "sizes"),
    [
        ("Images", {"TrainImages.txt": range(8), "TestImages.txt": range(8, 10)}, (16, 4)),
        (
            "images",
            {"labels/train1.txt": range(5), "labels/validate1.txt": [5], "labels/test1.txt": [6, 7, 8]},
            (12, 6),
        ),
        ("image", {}, (18, 2)),
    ],
    ids=["MIT-Indoor", "MINC-2500", "FMD"],
)
def test_texture_splits(images, lists, sizes, tmp_path):
    for folder in (f"{top}/{kind}" for top in (images, "mask")[: 2 - bool(lists)] for kind in ("wood", "glass")):
        (tmp_path / folder).mkdir(parents=True)
        for number in range(10):
            (tmp_path / folder / f"{number}.jpg").touch()
    for name, numbers in lists.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        prefix = "images/" * ("labels" in name)
        (tmp_path / name).write_text(
            "".join(f"{prefix}{kind}/{n}.jpg\n" for kind in ("wood", "glass") for n in numbers)
        )
    textures = load_textures(tmp_path)
    assert (len(textures.train), len(textures.test)) == sizes and set(textures.train).isdisjoint(textures.test)
