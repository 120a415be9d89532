# The most accurate pipeline that needs no network. Every other pipeline starts from it.
# `writer-features config` prints all its values.
sources: [kas, surf, cgd, window, deslanted]
fusion:
  weights: {kas: 0.3, surf: 0.3, window: 0.6}
