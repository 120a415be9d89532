# MADCAT with 300 writers and ten pages. Fits on --train, else by cross-validation.
extends: jain2014
protocol: paper
prepare:
  scale: 0.5  # From 600 dpi to the 300 that the descriptors are sized for.
  clean: true  # Some of the paper is ruled.
