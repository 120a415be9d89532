"""Check a GPU's results against the CPU's, and time the deep path against plain float32 PyTorch.

python benchmarks/devices.py. Without a GPU it times the CPU, on small crops, and checks nothing.
"""

import copy
import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from harness import print_table
from torch.nn import functional

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.deep.device import choose_device, infer, place
from writer_features.deep.pooling import DeepTen, Dgmp
from writer_features.deep.unet import binarize
from writer_features.training.loop import Stepper, Task
from writer_features.training.patches import batch_hard_triplet_loss

DEVICE = choose_device("auto")
ON_GPU = DEVICE.type == "cuda"
SIDE, REPEATS = (300, 30) if ON_GPU else (96, 3)
PAGE = write_page(0, 0, lines=8, width=2400)
CROPS = torch.from_numpy(
    np.float32([PAGE[y : y + SIDE, x : x + SIDE] for y in (50, 300, 550) for x in range(0, 2100, 300)]) / 255
)[:, None]
WRITERS = torch.arange(len(CROPS)) // 3


def milliseconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    def run(times: int) -> float:
        started = time.perf_counter()
        for _ in range(times):
            work()
        if ON_GPU:
            torch.cuda.synchronize()
        return 1000 * (time.perf_counter() - started) / times

    run(max(1, repeats // 5))
    return run(repeats)


def direct_ten_dgmp(layer: DeepTen, maps: torch.Tensor) -> torch.Tensor:
    residuals = maps.flatten(2).mT[:, :, None] - layer.codewords
    embeddings = ((-layer.smoothing * residuals.square().sum(3)).softmax(2)[..., None] * residuals).flatten(2)
    return functional.normalize((layer.dgmp.balance(embeddings @ embeddings.mT) * embeddings).sum(1))


def timings() -> Iterator[tuple[str, float, float]]:
    layer = DeepTen(128, 32, dgmp=Dgmp()).to(DEVICE)
    maps = torch.rand(21, 128, 10, 10, device=DEVICE, requires_grad=True)
    passes = (lambda: direct_ten_dgmp(layer, maps)[:, 0].sum().backward()), (lambda: layer(maps)[:, 0].sum().backward())
    yield "Deep-TEN + DGMP, forward and backward", *(milliseconds(one, 20) for one in passes)

    settings = wf.load_settings("wang-dgmp")
    network = settings.network.build(settings.seed, None)[0]
    plain = copy.deepcopy(network).to(DEVICE)
    optimizer = torch.optim.Adam(plain.parameters(), 1e-5)

    def plain_step() -> None:
        optimizer.zero_grad()
        batch_hard_triplet_loss(plain(CROPS.to(DEVICE)), WRITERS.to(DEVICE)).backward()
        optimizer.step()

    step = Stepper(Task(network, None, batch_hard_triplet_loss, None, {}), settings.train.writer, DEVICE)
    yield "A training step", milliseconds(plain_step), milliseconds(lambda: step((CROPS, WRITERS), 1e-5))
    plain.eval(), network.eval()
    with torch.no_grad():
        yield (
            "Encoding a batch",
            milliseconds(lambda: plain(CROPS.to(DEVICE)).cpu()),
            milliseconds(lambda: infer(network, CROPS)),
        )


def agreements() -> Iterator[tuple[str, float]]:
    for recipe in ("wang-dgmp", "wang-ten", "wang-ten-dgmp"):
        network = wf.load_settings(recipe).network.build(0, None)[0].eval()
        on_cpu = infer(network, CROPS)
        place(network, DEVICE)
        yield f"`{recipe}`, least cosine", float(np.vecdot(on_cpu, infer(network, CROPS)).min())
    colour = np.dstack([PAGE // 2 + 90] * 3)
    yield (
        "U-Net, share of equal pixels",
        float((binarize(colour, None, "cpu") == binarize(colour, None, "cuda")).mean()),
    )


if __name__ == "__main__":
    rows = ([name, plain, ours, f"{plain / ours:.1f}×"] for name, plain, ours in timings())
    print_table([f"ms on {torch.cuda.get_device_name() if ON_GPU else 'the CPU'}", "Plain", "Ours", "Ratio"], rows)
    if ON_GPU:
        agreement = dict(agreements())
        print_table(["GPU against CPU", "Agreement"], ([name, f"{value:.5f}"] for name, value in agreement.items()))
        raise SystemExit("The GPU disagrees with the CPU." if min(agreement.values()) < 0.995 else 0)
    print("\nNo GPU was found, so none was checked.")
