# Jain & Doermann, "Combining Local Features for Offline Writer Identification" (ICFHR 2014).
# What their slides leave open was settled on ICDAR 2013's training folder: see docs/methods.md.
sources: [kas, surf, cgd]
prepare: {binarizer: otsu, layout: regions, handwriting: false, hands: false, clean: false, straighten: false, size: null}
kas: {k: 3, form: slides, tolerances: [1, 1.5, 2, 3, 4, 6]}
surf: {threshold: 100, octaves: 4, upright: true}
cgd: {longest_run: 3, narrowest: [1.5]}
codebook: {gaussians: 64, pca: 128, normalization: root}
fusion: {weights: tuned, steps: 20, bridge: 0}
whitening: {enabled: false}
collection: {adapt: false}
