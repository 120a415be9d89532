# What is fused. Each has a section below.
sources: [kas, surf, cgd, window, deslanted]
# Decides every random choice.
seed: 0
# Which pages of a known dataset `benchmark` takes. null: the paper's protocol.
protocol: null
# Of the cross-validation by which `benchmark` fits when it has no training data.
folds: 4
# Where networks run: auto, cpu or cuda.
device: auto

# From pixels to ink.
prepare:
  # adaptive, otsu, sauvola, or unet (needs the extra `deep`).
  binarizer: adaptive
  # A file from `train unet`. null: the weights that ship with the package.
  unet_weights: null
  # Resize every page by this factor first.
  scale: 1.0
  # What counts of an ALTO or PAGE file: its lines where it has any, its whole text regions, or nothing (ignore).
  layout: lines
  # Keep only handwriting, turn it upright, and skip a page without any.
  handwriting: true
  # Divide each page into its hands, and describe the one with the most writing.
  hands: true
  # Erase borders, rules, grids, pictures and dust.
  clean: true
  # Turn the lines of writing level. Slant is kept.
  straighten: true
  # Resize each page so that its letters are about this many pixels high. null: keep its size.
  size: 28.0

# From local descriptors to a Fisher vector.
codebook:
  # Gaussians in each source's mixture.
  gaussians: 64
  # Keep at most this many principal axes of the descriptors. null: no PCA.
  pca: 64
  # Descriptors that a mixture is fitted to, at most.
  sample: 60000
  # Pages that they are drawn from, at most.
  pages: 160
  # intra: each Gaussian's part to unit length, weighted by its reliability. root: the signed square root.
  normalization: intra
  # What computes Fisher vectors: numpy or cyvlfeat.
  backend: numpy

# What the model learns to ignore.
whitening:
  # Damp the directions in which the training pages vary. The three strengths follow.
  enabled: true
  # For the differences between writers: what many share tells little.
  between: 8.0
  # For the differences between pages of one writer, such as their language (WCCN).
  within: 80.0
  # For the differences between a page and its copy by another pen or scanner.
  altered: 20.0
  # Augmented copies to make, at most.
  copies: 200
  # Pages that the whitening and the fusion weights learn from, at most.
  pages: 800

# How much each source counts.
fusion:
  # equal, tuned (on the training pages), or relative weights by source, where one not named has 1.
  weights: {kas: 0.3, surf: 0.3, window: 0.6}
  # The grid search moves in steps of 1 / this.
  steps: 20
  # Rank by cosines that are corrected for each page's sampling noise. It needs the whitening.
  correct: true
  # Raise the scores of pages that differ as one writer's do most, as in script, if `fit` finds a gain. 0: never.
  bridge: 6.0

# What `benchmark` learns from the test pages, unless it is given --strict.
collection:
  # Centre and whiten on the pages that are ranked. Their labels are never used.
  adapt: true
  # Of that whitening.
  strength: 0.5
  # After adapting, re-rank by reciprocal-neighbour query expansion.
  rerank: true

# Training of the networks.
train:

  # `train unet`
  unet:
    # Validation and a checkpoint follow each epoch.
    epochs: 20
    # Batches an epoch, in each process.
    steps: 100
    # Adam's learning rate.
    rate: 0.002
    # Adam's L2 penalty.
    weight_decay: 0.0
    # plateau: a tenth of the rate when validation stalls. cosine: smoothly down to 0.
    decay: cosine
    # Epochs without a better validation score that make a plateau.
    patience: 10
    # Share of the writers or images held out for validation.
    validation: 0.1
    # Crops a batch.
    batch: 8
    # Side of a crop, in pixels.
    crop: 128

  # `train writer`, for the source outline.
  outline:
    # Validation and a checkpoint follow each epoch.
    epochs: 4
    # Batches an epoch, in each process.
    steps: 2000
    # Adam's learning rate.
    rate: 0.004
    # Adam's L2 penalty.
    weight_decay: 1.0e-05
    # plateau: a tenth of the rate when validation stalls. cosine: smoothly down to 0.
    decay: cosine
    # Epochs without a better validation score that make a plateau.
    patience: 10
    # Share of the writers or images held out for validation.
    validation: 0.1
    # Points on the outlines a batch.
    batch: 1024
    # Augmented copies of each page.
    copies: 2

  # `train writer`, for the source network.
  writer:
    # Validation and a checkpoint follow each epoch.
    epochs: 80
    # Batches an epoch, in each process.
    steps: 200
    # Adam's learning rate.
    rate: 1.0e-05
    # Adam's L2 penalty.
    weight_decay: 0.001
    # plateau: a tenth of the rate when validation stalls. cosine: smoothly down to 0.
    decay: plateau
    # Epochs without a better validation score that make a plateau.
    patience: 10
    # Share of the writers or images held out for validation.
    validation: 0.1
    # Writers a batch.
    writers: 7
    # Patches of each.
    patches: 3
    # Side of the random crop from each patch, in pixels.
    crop: 300
    # Of the triplet loss.
    margin: 0.1

  # `train texture`
  texture:
    # Validation and a checkpoint follow each epoch.
    epochs: 80
    # Batches an epoch, in each process.
    steps: 200
    # Adam's learning rate.
    rate: 0.0001
    # Adam's L2 penalty.
    weight_decay: 0.0
    # plateau: a tenth of the rate when validation stalls. cosine: smoothly down to 0.
    decay: plateau
    # Epochs without a better validation score that make a plateau.
    patience: 10
    # Share of the writers or images held out for validation.
    validation: 0.1
    # resnet50.a1_in1k or resnet18.a1_in1k, by timm's name.
    backbone: resnet50.a1_in1k
    # The backbone's starting weights: download (from Hugging Face), random, or a safetensors file.
    imagenet: download
    # dgmp, ten (Deep-TEN) or ten-dgmp.
    pooling: ten-dgmp
    # Images a batch.
    batch: 32
    # Images are resized to this many pixels square.
    size: 400

# Source: K adjacent segments.
kas:
  # Adjacent segments in a run.
  k: 3
  # How far, in pixels, a polygon may stray from the outline. Each value adds a polygon.
  tolerances: [1.2, 2.2]
  # slides: Jain & Doermann's numbers. ferrari: those in Ferrari's order. directed: directions, log lengths.
  form: directed

# Source: SURF.
surf:
  # The least Hessian response of a keypoint, on OpenCV's scale.
  threshold: 100.0
  # Doublings of the filter size.
  octaves: 1
  # false turns each window to its dominant gradient, which discards slant.
  upright: true

# Source: Contour gradients of character-like pieces.
cgd:
  # Adjacent pieces that may form one character.
  longest_run: 2
  # The least distance between cuts, in stroke widths. Each value cuts the page anew.
  narrowest: [1.0, 3.0]

# Source: Contour gradients in windows the size of a letter.
window:
  # Side of the square that is described, in pixels.
  window: 32.0
  # Contour points from one square to the next.
  step: 8

# Source: Contour gradients in windows, with slant, stretch and size taken out.
deslanted:
  # Side of the square that is described, in pixels.
  window: 20.0
  # Steps of 1.5 pixels along the outline, from one square to the next.
  step: 6

# Source: The end-to-end network of Wang, Maier & Christlein (needs the extra `deep`).
network:
  # resnet50.a1_in1k or resnet18.a1_in1k, by timm's name.
  backbone: resnet50.a1_in1k
  # The backbone's starting weights: download (from Hugging Face), random, or a safetensors file.
  imagenet: download
  # dgmp, ten (Deep-TEN) or ten-dgmp.
  pooling: dgmp
  # A file from `train writer`; it brings this section's other values with it. null: untrained.
  weights: null
  # none: the network sees the ink. frozen or tuned: it sees colour, through the U-Net.
  unet: none
  # Resize the page by this factor before patches are cut.
  scale: 1.0
  # Side of a patch, in pixels.
  patch: 400
  # Distance between patches.
  stride: 256
  # The fewest Canny edge pixels in a patch of text.
  edges: 2000
  # The sigma of Canny's blur, in pixels. The authors have 3. 0: sharp edges, which keep more patches.
  edge_blur: 0.0

# Source: A small network that convolves along the outlines (needs the extra `deep`).
outline:
  # A file from `train writer`. null: the weights that ship with the package.
  weights: null
