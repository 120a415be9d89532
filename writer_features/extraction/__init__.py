"""From a page to its samples' vectors: preparation, the sources, the encoder, and their cache."""
