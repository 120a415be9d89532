"""Train the U-Net that ships with the package: python -m tools.unet_weights"""

import shutil

import writer_features as wf
from benchmarks.data import folder
from writer_features.settings import SHIPPED_UNET

YEARS = 2009, 2010, 2011, 2012, 2013, 2014, 2016, 2017

if __name__ == "__main__":
    trained = wf.train("unet", [folder(f"dibco/{year}") for year in YEARS], "out/unet")
    shutil.copyfile(trained.weights, SHIPPED_UNET)
