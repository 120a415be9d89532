import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="the extra 'deep' is not installed")

from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from writer_features.deep.pooling import DeepTen, Dgmp  # noqa: E402

LAYERS = {
    "dgmp": lambda: Dgmp(3),
    "ten": lambda: DeepTen(6, 4),
    "ten-dgmp": lambda: DeepTen(6, 4, dgmp=Dgmp(3)),
}


def transcription(kind, layer, x):
    """The formulas, term by term, for the (n, d) activations of one image."""
    embeddings = x
    if kind != "dgmp":
        residuals = x[:, None] - layer.codewords.detach().numpy()
        shares = np.exp(-layer.smoothing.detach().numpy() * (residuals**2).sum(axis=2))
        embeddings = ((shares / shares.sum(axis=1, keepdims=True))[..., None] * residuals).reshape(len(x), -1)
    ones = np.ones(len(x))
    pooled = (
        ones if kind == "ten" else np.linalg.inv(embeddings @ embeddings.T + 3 * np.eye(len(x))) @ ones
    ) @ embeddings
    return pooled / np.linalg.norm(pooled)


@pytest.fixture
def maps():
    torch.manual_seed(0)
    return torch.randn(2, 6, 3, 4, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize("kind", LAYERS)
def test_matches_the_formulas(kind, maps):
    layer = LAYERS[kind]().double()
    expected = [transcription(kind, layer, image.reshape(6, -1).T) for image in maps.detach().numpy()]
    np.testing.assert_allclose(layer(maps).detach(), expected, atol=1e-12)


@pytest.mark.parametrize("kind", LAYERS)
def test_gradients_for_inputs_and_parameters(kind, maps):
    layer = LAYERS[kind]().double()
    names, parameters = zip(*layer.named_parameters(), strict=True)
    assert torch.autograd.gradcheck(
        lambda x, *values: torch.func.functional_call(layer, dict(zip(names, values, strict=True)), x),
        (maps, *parameters),
    )


def test_the_residual_tensor_is_never_built():
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    with Watch():
        DeepTen(128, 32, dgmp=Dgmp())(torch.randn(1, 128, 10, 10, requires_grad=True)).sum().backward()
    assert max(sizes) == 100 * 128


@pytest.mark.parametrize("kind", LAYERS)
def test_pooling_stays_in_float32_under_autocast(kind, maps):
    layer, halved = LAYERS[kind](), maps.detach().bfloat16()
    with torch.autocast("cpu"):
        pooled = layer(halved)
    torch.testing.assert_close(pooled, layer(halved.float()))
