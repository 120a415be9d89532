"""The evidence that two samples share a writer. It depends on the pair and the model, and on no other page.

A cosine shrinks with sampling noise, and grows with whatever the two samples' whole kind of writing shares, such as
a script that the model has not seen. The score takes out both: the first by Spearman's correction for attenuation
(1904), the second as in a model of one common factor. A logistic function then makes it a likelihood ratio.
"""

from dataclasses import dataclass, replace

import numpy as np

from writer_features.retrieval.correction import Traits, strict_scores
from writer_features.retrieval.fusion import Gallery

HIGHEST_SCORE = 1.3  # One hand scores 1 at best, so more than this says only that a reliability was underrated.
CAUTION_RATE, MOST_CAUTION = 4, 0.22  # Times the commonness, and at most; both in units of the score.


def evidence_scores(cosines: np.ndarray, first: Traits, second: Traits) -> np.ndarray:
    """The strict scores, less what strangers whose writing is as common would score."""
    common = np.sqrt(first.commonness) * np.sqrt(second.commonness)
    return np.minimum(strict_scores(cosines, first, second), HIGHEST_SCORE) - common


@dataclass(frozen=True)
class EvidenceModel:
    """The parameters that turn scores into likelihood ratios.

    The defaults were fitted on the development sets, for models that have no labelled writers of their own.

    Attributes
    ----------
    own_signal : float
        How much of a whitened vector's power, without noise, a writer can account for. The rest is in excess.
    common_share : float
        How much of that excess strangers share. The remainder comes from a writer who is unusual.
    threshold : float
        The score that speaks neither for one writer nor for two, between long samples.
    slope : float
        log₁₀ of the ratio for each unit of score, between long samples.
    half_letters : float
        The amount of writing at which a sample halves both.
    """

    own_signal: float = 0.38
    common_share: float = 0.65
    threshold: float = 0.37
    slope: float = 5.9
    half_letters: float = 1.5

    def commonness(self, signal: np.ndarray) -> np.ndarray:
        return self.common_share * np.maximum(1 - self.own_signal / np.maximum(signal, 1e-9), 0)

    def log_ratios(self, cosines: np.ndarray, first: Traits, second: Traits) -> np.ndarray:
        """log₁₀ of how much likelier each cosine is for one writer than for two."""
        return self.weigh(evidence_scores(cosines, first, second), first.letters, second.letters)

    def log_ratio_rows(self, gallery: Gallery, block: slice) -> np.ndarray:
        """Of some of a gallery's pages with all of them."""
        return self.log_ratios(gallery.cosines(block), gallery.traits.take(block).as_rows(), gallery.traits)

    def weigh(self, scores: np.ndarray, letters: np.ndarray, other_letters: np.ndarray) -> np.ndarray:
        """Short samples by one hand score less, and say less. This is the ratio of two normal densities for that."""
        trust = letters / (letters + self.half_letters) * (other_letters / (other_letters + self.half_letters))
        return self.slope * trust * (scores - self.threshold * trust)

    def caution(self, first: Traits, second: Traits) -> np.ndarray:
        """How much more a match needs, in log₁₀, where the writing may be of a kind that the model does not know.

        Commonness shows such writing, but underrates how high its strangers score.
        """
        is_measured = self.common_share < 1  # Without centring, all writing is common, and that is known exactly.
        commonness = np.maximum(first.commonness, second.commonness)
        return self.slope * np.minimum(CAUTION_RATE * commonness, MOST_CAUTION) * is_measured

    def narrowed(self, commonness: float) -> EvidenceModel:
        """For unit vectors that all have this much in common, as without centring. Scores then span only the rest."""
        rest = 1 - commonness
        return replace(
            self, own_signal=rest, common_share=1, threshold=min(self.threshold, 0.6 * rest), slope=self.slope / rest
        )
