# Wang et al.: colour pages through the U-Net, which is fine-tuned, then DGMP.
extends: wang-unet-dgmp
network: {unet: tuned}
