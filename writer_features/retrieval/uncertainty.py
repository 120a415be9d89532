"""How far a mean over queries can be trusted. A writer's queries depend on each other, so writers are drawn."""

import numpy as np

DRAWS = 2000


def bootstrap_intervals(values: np.ndarray, writers: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """95% percentile intervals for the means over queries.

    Parameters
    ----------
    values : (metrics, queries) ndarray
        NaN is left out.
    writers : (queries,) ndarray of int
    seed : int

    Returns
    -------
    (metrics, 2) ndarray

    References
    ----------
    Field & Welsh (2007). Bootstrapping clustered data. JRSS B 69(3).

    Examples
    --------
    >>> bootstrap_intervals(np.array([[1, 1, 0, 0]]), np.array([0, 0, 1, 1])).tolist()
    [[0.0, 1.0]]
    """
    sums, counts = _by_writer(np.nan_to_num(values), writers), _by_writer(~np.isnan(values), writers)
    order = np.lexsort(np.vstack([sums, counts]))  # So that the order of the pages has no say.
    rng, size = np.random.default_rng(seed), len(order)
    draws = np.array([np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(DRAWS)], float).T
    with np.errstate(invalid="ignore"):
        means = (sums[:, order] @ draws) / (counts[:, order] @ draws)
    return np.nanpercentile(means, [2.5, 97.5], axis=1).T


def paired_p_values(differences: np.ndarray, writers: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """Two-sided p-values that the mean differences are 0.

    A randomization test: if two systems are alike, swapping them for any writer changes nothing.

    Parameters
    ----------
    differences : (metrics, queries) ndarray
        Between two systems.
    writers : (queries,) ndarray of int
    seed : int

    Returns
    -------
    (metrics,) ndarray

    References
    ----------
    Smucker, Allan & Carterette (2007). A comparison of statistical significance tests for information retrieval
    evaluation. CIKM.
    """
    sums = np.sort(_by_writer(np.nan_to_num(differences), writers), axis=1)
    signs = np.random.default_rng(seed).integers(2, size=(sums.shape[1], 5 * DRAWS), dtype=np.int8) * 2 - 1
    as_extreme = np.abs(sums @ signs) >= np.abs(sums.sum(axis=1, keepdims=True)) - 1e-12
    return (as_extreme.sum(axis=1) + 1) / (signs.shape[1] + 1)


def _by_writer(values: np.ndarray, writers: np.ndarray) -> np.ndarray:
    _, which = np.unique(writers, return_inverse=True)
    return np.array([np.bincount(which, row) for row in values])
