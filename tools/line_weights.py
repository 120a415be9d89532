"""Take the model that divides a page into hands from the built-in one: python -m tools.line_weights"""

import writer_features as wf
from writer_features.extraction.line_hands import SOURCE, WEIGHTS, LineModel
from writer_features.model.storage import BUILT_IN

if __name__ == "__main__":
    model = wf.Model.load(BUILT_IN)
    sizes = model.settings.prepare.size, getattr(model.settings, SOURCE).window
    LineModel(model.codebooks[SOURCE], model.whitening[SOURCE], model.evidence, *sizes).save(WEIGHTS)
