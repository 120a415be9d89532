# Wang, Maier & Christlein, "Towards End-to-End Deep Learning-based Writer Identification":
# ResNet-50 with DGMP on binarized pages. Run `train writer` with it, then set network.weights.
sources: [network]
prepare: {binarizer: otsu, layout: regions, handwriting: false, hands: false, clean: false, straighten: false, size: null}
network: {backbone: resnet50.a1_in1k, pooling: dgmp, unet: none, patch: 400, stride: 256, edges: 2000, edge_blur: 3}
train:
  writer: {writers: 7, patches: 3, crop: 300, margin: 0.1, epochs: 80, rate: 1.0e-5, weight_decay: 1.0e-3}
whitening: {enabled: false}
collection: {adapt: false}
fusion: {bridge: 0}
