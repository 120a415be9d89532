"""Adapt a model to an archive without labels."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from writer_features.extraction.encode import Encoded
from writer_features.model.model import Model
from writer_features.scoring.clustering import find_hands

FEWEST_TO_FIT, FEWEST_HANDS = 40, 8  # Pages, and the hands that they seem to be by.
CENTRING_ROUNDS = 2  # In an unknown kind of writing, the first finds too few hands.


def centre_on_hands(model: Model, encoded: Encoded) -> Model | None:
    """The model, centred on the mean of the samples' hands. None if those are too few to tell that from a hand.

    What a whole archive shares, such as its script or its paper, then no longer counts as a likeness.
    """
    centred = model
    for _ in range(CENTRING_ROUNDS if len(encoded.usable.samples) >= FEWEST_TO_FIT else 0):
        hands = find_hands(centred.whiten(encoded), model.evidence)
        if hands.max() + 1 < FEWEST_HANDS:
            break
        means = csr_array((1 / np.bincount(hands)[hands], (hands, np.arange(len(hands)))), dtype=np.float32)
        whitening = {name: fitted.recentred(means @ encoded.raw[name]) for name, fitted in model.whitening.items()}
        centred = replace(model, whitening=whitening, fingerprints=encoded.usable.fingerprints.astype(np.float16))
    return None if centred is model else centred
