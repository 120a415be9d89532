# Wang et al.: colour pages through the frozen U-Net, then DGMP.
extends: wang-dgmp
network: {unet: frozen, edges: 1500}
