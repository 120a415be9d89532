"""SURF's fast-Hessian detector (Bay et al. 2008), with the filter sizes and thresholds of OpenCV's."""

import numpy as np

from writer_features.compilation import kernel

LAYERS = 5  # An octave. Maxima are sought in the middle three.


def fast_hessian(integral: np.ndarray, *, threshold: float, octaves: int) -> np.ndarray:
    """Find the blobs in an image.

    Parameters
    ----------
    integral : (height + 1, width + 1) ndarray of int32
        From `cv2.integral`.
    threshold : float
        The least response.
    octaves : int

    Returns
    -------
    (n, 4) ndarray
        x, y, filter size and response.

    References
    ----------
    Bay, Ess, Tuytelaars & Van Gool (2008). Speeded-up robust features (SURF). CVIU 110(3).

    Examples
    --------
    >>> import cv2
    >>> dot = cv2.circle(np.zeros((80, 80), np.uint8), (40, 30), 5, 255, -1)
    >>> found = fast_hessian(cv2.integral(dot), threshold=100, octaves=4)
    >>> found[found[:, 3].argmax(), :2].round().tolist()
    [40.0, 30.0]
    """
    return np.concatenate([_search_octave(integral, 1 << octave, threshold) for octave in range(octaves)])


@kernel(fastmath=True)
def _search_octave(integral: np.ndarray, step: int, threshold: float) -> np.ndarray:
    """Only three rows of each layer exist at a time, so they stay in the processor's cache."""
    rows, columns = (integral.shape[0] - 1) // step, (integral.shape[1] - 1) // step
    responses = np.zeros((3, LAYERS, columns), np.float32)
    strips = np.empty((3, integral.shape[1]), np.int32)
    peaks = np.zeros(columns // 8 + 1, np.uint64)
    candidates = np.empty(columns, np.int64)
    found = []
    for row in range(rows):
        for layer in range(LAYERS):
            _filter_row(integral, row, (9 + 6 * layer) * step, step, strips, responses[row % 3, layer])
        above, middle, below = responses[(row + 1) % 3], responses[(row + 2) % 3], responses[row % 3]
        for layer in range(1, LAYERS - 1):
            size = (9 + 6 * layer) * step
            margin = (size + 6 * step) // 2 // step + 1
            if not margin <= row - 1 < rows - margin:
                continue
            count = _row_peaks(above[layer], middle[layer], below[layer], margin, threshold, peaks, candidates)
            for column in candidates[:count]:
                if not _is_maximum(above, middle, below, layer, column):
                    continue
                dx, dy, ds = _peak_offset(above, middle, below, layer, column)
                if max(abs(dx), abs(dy), abs(ds)) <= 1:
                    centre = (size - 1) / 2 - size // 2 // step * step
                    x, y = (column + dx) * step + centre, (row - 1 + dy) * step + centre
                    found.append((x, y, np.rint(size + ds * 6 * step), np.float64(middle[layer, column])))
    keypoints = np.empty((len(found), 4), np.float32)
    for index, keypoint in enumerate(found):
        for field in range(4):
            keypoints[index, field] = keypoint[field]
    return keypoints


@kernel(fastmath=True)
def _filter_row(integral: np.ndarray, row: int, size: int, step: int, strips: np.ndarray, out: np.ndarray) -> None:
    """One row of Hessian determinants. The box filters are separable: rows are combined first, then columns.

    Sums wrap around in int32 on large images, and their differences are right all the same.
    """
    margin = size // 2 // step
    top = (row - margin) * step
    if top < 0 or top + size >= integral.shape[0] or size >= integral.shape[1]:
        out[:] = 0
        return
    lobe = size // 3
    near, far = round(2 * size / 9), round(7 * size / 9)
    first, second = round(size / 9), round(5 * size / 9)
    xx, yy, xy = strips[0], strips[1], strips[2]
    _combine(xx, integral, top + near, top + far, top, top, 0)
    _combine(yy, integral, top, top + size, top + lobe, top + 2 * lobe, 3)
    _combine(xy, integral, top + first, top + first + lobe, top + second, top + second + lobe, 1)

    straight, diagonal = np.float32(1 / (lobe * (far - near)) ** 2), np.float32(0.81 / lobe**4)
    # Slices in place of offsets, and unsigned indices, let the compiler vectorize the loop.
    xx1, xx2, xx3, yy0, yy1 = xx[lobe:], xx[2 * lobe :], xx[size:], yy[near:], yy[far:]
    xy0, xy1, xy2, xy3 = xy[first:], xy[first + lobe :], xy[second:], xy[second + lobe :]
    inside, stride = out[margin:], np.uint64(step)
    for column in range(np.uint64((integral.shape[1] - 1 - size) // step + 1)):
        x = column * stride
        dxx = np.float32(np.int32(xx3[x] - xx[x] - 3 * (xx2[x] - xx1[x])))
        dyy = np.float32(np.int32(yy1[x] - yy0[x]))
        dxy = np.float32(np.int32(xy1[x] - xy0[x] - xy3[x] + xy2[x]))
        inside[column] = straight * dxx * dyy - diagonal * dxy * dxy


@kernel()
def _combine(out: np.ndarray, integral: np.ndarray, top: int, bottom: int, upper: int, lower: int, times: int) -> None:
    """Running sums of the band `top:bottom`, less `times` those of the band `upper:lower`."""
    a, b, c, d = integral[top], integral[bottom], integral[upper], integral[lower]
    for x in range(len(out)):
        out[x] = np.int32(b[x] - a[x] - times * (d[x] - c[x]))


@kernel(fastmath=True)
def _row_peaks(
    above: np.ndarray, row: np.ndarray, below: np.ndarray, margin: int, least: float, peaks: np.ndarray, out: np.ndarray
) -> int:
    """The columns that top their four neighbours. All are tested without a branch, and read out eight at a time."""
    flags, inside, count = peaks.view(np.bool_), max(len(row) - 2 * margin, 0), 0
    left, here, right, up, down = row[margin - 1 :], row[margin:], row[margin + 1 :], above[margin:], below[margin:]
    for x in range(inside):
        flags[x] = here[x] > max(max(left[x], right[x]), max(up[x], down[x]), np.float32(least))
    flags[inside:] = False
    for word in range(len(peaks)):
        if peaks[word]:
            for x in range(8 * word, 8 * word + 8):
                out[count] = x + margin
                count += flags[x]
    return count


@kernel(fastmath=True, inline="always")
def _is_maximum(above: np.ndarray, middle: np.ndarray, below: np.ndarray, layer: int, x: int) -> bool:
    value = middle[layer, x]
    for s in (layer, layer - 1, layer + 1):
        rival = max(above[s, x - 1], above[s, x], above[s, x + 1], below[s, x - 1], below[s, x], below[s, x + 1])
        if s != layer:
            rival = max(rival, middle[s, x - 1], middle[s, x], middle[s, x + 1])
        if rival >= value:
            return False
    return True


@kernel()
def _peak_offset(
    above: np.ndarray, middle: np.ndarray, below: np.ndarray, s: int, x: int
) -> tuple[float, float, float]:
    """The top of the quadric through a maximum's neighbours, in samples along x, y and scale."""
    gx = (middle[s, x + 1] - middle[s, x - 1]) / 2
    gy = (below[s, x] - above[s, x]) / 2
    gs = (middle[s + 1, x] - middle[s - 1, x]) / 2
    xx = middle[s, x + 1] + middle[s, x - 1] - 2 * middle[s, x]
    yy = below[s, x] + above[s, x] - 2 * middle[s, x]
    ss = middle[s + 1, x] + middle[s - 1, x] - 2 * middle[s, x]
    xy = (below[s, x + 1] - below[s, x - 1] - above[s, x + 1] + above[s, x - 1]) / 4
    xs = (middle[s + 1, x + 1] - middle[s + 1, x - 1] - middle[s - 1, x + 1] + middle[s - 1, x - 1]) / 4
    ys = (below[s + 1, x] - above[s + 1, x] - below[s - 1, x] + above[s - 1, x]) / 4
    a, b, c = yy * ss - ys * ys, xs * ys - xy * ss, xy * ys - xs * yy
    d, e, f = xx * ss - xs * xs, xy * xs - xx * ys, xx * yy - xy * xy
    determinant = -(xx * a + xy * b + xs * c)
    if determinant == 0:
        return np.inf, np.inf, np.inf
    return (
        (a * gx + b * gy + c * gs) / determinant,
        (b * gx + d * gy + e * gs) / determinant,
        (c * gx + e * gy + f * gs) / determinant,
    )
