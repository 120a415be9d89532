"""The settings that all sources share, each with its default and its meaning. A source has its own in its file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

SHIPPED_WEIGHTS = Path(__file__).parent / "deep" / "weights"
SHIPPED_UNET = SHIPPED_WEIGHTS / "unet.safetensors"

Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
# Absolute, so that workers and stored models find the file from any folder.
File = Annotated[str, AfterValidator(lambda name: str(Path(name).expanduser().absolute()))]


class Section(BaseModel):
    # Defaults are validated too, or 100 and a stored 100.0 would have different cache keys and compiled kernels.
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, validate_default=True
    )


class Preparation(Section):
    binarizer: Literal["adaptive", "otsu", "sauvola", "unet"] = "adaptive"
    """adaptive, otsu, sauvola, or unet (needs the extra `deep`)."""
    unet_weights: File | None = None
    """A file from `train unet`. null: the weights that ship with the package."""
    scale: Annotated[float, Field(ge=0.05, le=4)] = 1
    """Resize every page by this factor first."""
    layout: Literal["lines", "regions", "ignore"] = "lines"
    """What counts of an ALTO or PAGE file: its lines where it has any, its whole text regions, or nothing (ignore)."""
    handwriting: bool = True
    """Keep only handwriting, turn it upright, and skip a page without any."""
    hands: bool = True
    """Divide each page into its hands, and describe the one with the most writing."""
    clean: bool = True
    """Erase borders, rules, grids, pictures and dust."""
    straighten: bool = True
    """Turn the lines of writing level. Slant is kept."""
    size: Annotated[float, Field(ge=8, le=100)] | None = 28
    """Resize each page so that its letters are about this many pixels high. null: keep its size."""


class Architecture(Section):
    backbone: Literal["resnet50.a1_in1k", "resnet18.a1_in1k"] = "resnet50.a1_in1k"
    """resnet50.a1_in1k or resnet18.a1_in1k, by timm's name."""
    imagenet: str = "download"
    """The backbone's starting weights: download (from Hugging Face), random, or a safetensors file."""
    pooling: Literal["dgmp", "ten", "ten-dgmp"] = "dgmp"
    """dgmp, ten (Deep-TEN) or ten-dgmp."""


class CodebookSettings(Section):
    gaussians: int = Field(default=64, ge=1, le=1024)
    """Gaussians in each source's mixture."""
    pca: Count | None = 64
    """Keep at most this many principal axes of the descriptors. null: no PCA."""
    sample: int = Field(default=60_000, ge=1000, le=5_000_000)
    """Descriptors that a mixture is fitted to, at most."""
    pages: Count = 160
    """Pages that they are drawn from, at most."""
    normalization: Literal["intra", "root"] = "intra"
    """intra: each Gaussian's part to unit length, weighted by its reliability. root: the signed square root."""
    backend: Literal["numpy", "cyvlfeat"] = "numpy"
    """What computes Fisher vectors: numpy or cyvlfeat."""


class WhiteningSettings(Section):
    enabled: bool = True
    """Damp the directions in which the training pages vary. The three strengths follow."""
    between: float = Field(default=8, ge=0)
    """For the differences between writers: what many share tells little."""
    within: float = Field(default=80, ge=0)
    """For the differences between pages of one writer, such as their language (WCCN)."""
    altered: float = Field(default=20, ge=0)
    """For the differences between a page and its copy by another pen or scanner."""
    copies: int = Field(default=200, ge=0, le=2000)
    """Augmented copies to make, at most."""
    pages: int = Field(default=800, ge=4, le=4000)
    """Pages that the whitening and the fusion weights learn from, at most."""


class Fusion(Section):
    weights: Literal["tuned", "equal"] | dict[str, Annotated[float, Field(ge=0)]] = "equal"
    """equal, tuned (on the training pages), or relative weights by source, where one not named has 1."""
    steps: int = Field(default=20, ge=1, le=100)
    """The grid search moves in steps of 1 / this."""
    correct: bool = True
    """Rank by cosines that are corrected for each page's sampling noise. It needs the whitening."""
    bridge: float = Field(default=6, ge=0)
    """Raise the scores of pages that differ as one writer's do most, as in script, if `fit` finds a gain. 0: never."""


class AdaptationSettings(Section):
    adapt: bool = True
    """Centre and whiten on the pages that are ranked. Their labels are never used."""
    strength: Positive = 0.5
    """Of that whitening."""
    rerank: bool = True
    """After adapting, re-rank by reciprocal-neighbour query expansion."""


class Schedule(Section):
    epochs: Count = 80
    """Validation and a checkpoint follow each epoch."""
    steps: Count = 200
    """Batches an epoch, in each process."""
    rate: Positive = 1e-5
    """Adam's learning rate."""
    weight_decay: float = Field(default=1e-3, ge=0)
    """Adam's L2 penalty."""
    decay: Literal["plateau", "cosine"] = "plateau"
    """plateau: a tenth of the rate when validation stalls. cosine: smoothly down to 0."""
    patience: int = Field(default=10, ge=0)
    """Epochs without a better validation score that make a plateau."""
    validation: float = Field(default=0.1, gt=0, lt=1)
    """Share of the writers or images held out for validation."""


class UnetTraining(Schedule):
    epochs: Count = 20
    steps: Count = 100
    rate: Positive = 2e-3
    weight_decay: float = Field(default=0, ge=0)
    decay: Literal["plateau", "cosine"] = "cosine"
    batch: int = Field(default=8, ge=2)
    """Crops a batch."""
    crop: int = Field(default=128, ge=32)
    """Side of a crop, in pixels."""


class OutlineTraining(Schedule):
    epochs: Count = 4
    steps: Count = 2000
    rate: Positive = 4e-3
    weight_decay: float = Field(default=1e-5, ge=0)
    decay: Literal["plateau", "cosine"] = "cosine"
    batch: int = Field(default=1024, ge=16)
    """Points on the outlines a batch."""
    copies: int = Field(default=2, ge=0, le=10)
    """Augmented copies of each page."""


class WriterTraining(Schedule):
    writers: int = Field(default=7, ge=2)
    """Writers a batch."""
    patches: int = Field(default=3, ge=2)
    """Patches of each."""
    crop: int = Field(default=300, ge=32)
    """Side of the random crop from each patch, in pixels."""
    margin: Positive = 0.1
    """Of the triplet loss."""


class TextureTraining(Architecture, Schedule):
    pooling: Literal["dgmp", "ten", "ten-dgmp"] = "ten-dgmp"
    rate: Positive = 1e-4
    weight_decay: float = Field(default=0, ge=0)
    batch: int = Field(default=32, ge=2)
    """Images a batch."""
    size: int = Field(default=400, ge=32)
    """Images are resized to this many pixels square."""


class Training(Section):
    unet: UnetTraining = UnetTraining()
    """`train unet`"""
    outline: OutlineTraining = OutlineTraining()
    """`train writer`, for the source outline."""
    writer: WriterTraining = WriterTraining()
    """`train writer`, for the source network."""
    texture: TextureTraining = TextureTraining()
    """`train texture`"""


class Settings(Section):
    """All settings of a pipeline, from `load_settings`. Each source is an attribute too, under its name."""

    model_config = ConfigDict(extra="allow")

    sources: tuple[str, ...] = Field(min_length=1)
    """What is fused. Each has a section below."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides every random choice."""
    protocol: str | None = None
    """Which pages of a known dataset `benchmark` takes. null: the paper's protocol."""
    folds: int = Field(default=4, ge=2, le=20)
    """Of the cross-validation by which `benchmark` fits when it has no training data."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where networks run: auto, cpu or cuda."""
    prepare: Preparation = Preparation()
    """From pixels to ink."""
    codebook: CodebookSettings = CodebookSettings()
    """From local descriptors to a Fisher vector."""
    whitening: WhiteningSettings = WhiteningSettings()
    """What the model learns to ignore."""
    fusion: Fusion = Fusion()
    """How much each source counts."""
    collection: AdaptationSettings = AdaptationSettings()
    """What `benchmark` learns from the test pages, unless it is given --strict."""
    train: Training = Training()
    """Training of the networks."""

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("`sources` names a source twice")
        weights = self.fusion.weights
        if isinstance(weights, dict) and not any(weights.get(name, 1) for name in self.sources):
            raise ValueError("`fusion.weights` gives every source a weight of 0")
        return self
