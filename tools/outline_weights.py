"""Train the outline network that ships with the package: python -m tools.outline_weights"""

import shutil

import writer_features as wf
from benchmarks.data import ICDAR_TRAIN, KHATT_TRAIN, folder
from writer_features.sources.outline import SHIPPED_OUTLINE

if __name__ == "__main__":
    trained = wf.train("writer", [folder(ICDAR_TRAIN), folder(KHATT_TRAIN)], "out/outline", labels="none")
    shutil.copyfile(trained.weights, SHIPPED_OUTLINE)
