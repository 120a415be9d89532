# Wang et al.: colour pages through the frozen U-Net, then Deep-TEN with DGMP.
extends: wang-unet-dgmp
network: {pooling: ten-dgmp}
