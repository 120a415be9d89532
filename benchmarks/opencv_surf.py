"""OpenCV 3.4.2's SURF, the reference for ours. Runs on Python 3.7 with opencv-contrib-python-headless==3.4.2.17.

opencv_surf.py time IMAGE...         prints the mean seconds a page, on one core
opencv_surf.py fixture OUT IMAGE...  writes the tests' reference: each page and its strongest keypoints
"""

import sys
import time

import cv2
import numpy as np

STRONGEST = 200


def describe(page, upright):
    return cv2.xfeatures2d.SURF_create(100, 4, 3, False, upright).detectAndCompute(page, None)


def fixture(out, pages):
    arrays = {}
    for number, page in enumerate(pages):
        arrays[f"page{number}"] = page
        for kind in ("upright", "oriented"):
            points, descriptors = describe(page, kind == "upright")
            best = np.argsort([-point.response for point in points])[:STRONGEST]
            arrays[f"{kind}{number}_points"] = np.float32([(*points[i].pt, points[i].size) for i in best])
            arrays[f"{kind}{number}_descriptors"] = descriptors[best].astype(np.float16)
    np.savez_compressed(out, **arrays)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1] == "fixture":
        fixture(sys.argv[2], [cv2.imread(name, cv2.IMREAD_GRAYSCALE) for name in sys.argv[3:]])
    else:
        images = [cv2.imread(name, cv2.IMREAD_GRAYSCALE) for name in sys.argv[2:]]
        started = time.perf_counter()
        for image in images:
            describe(image, upright=True)
        print((time.perf_counter() - started) / len(images))
