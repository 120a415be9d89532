# Wang et al.: Deep-TEN on binarized pages.
extends: wang-dgmp
network: {pooling: ten}
