# wang-dgmp cut down to a quarter of an hour on one core: smaller pages and patches, few steps, a higher rate.
# It shows that the network learns, and is no reproduction of the paper.
extends: wang-dgmp
network: {scale: 0.4, patch: 144, stride: 144, edges: 600, edge_blur: 1.2}
train:
  writer: {crop: 128, epochs: 6, steps: 45, rate: 3.0e-4, weight_decay: 0, decay: cosine}
