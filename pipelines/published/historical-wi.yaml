# Means of three runs. The rows with a U-Net take the colour pages, the others the binarized ones.
- source: Wang, Maier & Christlein
  protocols: [official, paper, binarized, all]
  regime: strict
  metrics: [top1, map]
  rows:
    DGMP: [71.5, 52.6]
    U-Net frozen + DGMP: [72.4, 53.2]
    U-Net fine-tuned + DGMP: [71.8, 52.6]
    Deep-TEN: [67.9, 48.9]
    Deep-TEN + DGMP: [60.3, 41.7]
    U-Net frozen + Deep-TEN + DGMP: [64.1, 45.3]
