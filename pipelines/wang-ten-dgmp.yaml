# Wang et al.: Deep-TEN with DGMP on binarized pages.
extends: wang-dgmp
network: {pooling: ten-dgmp}
