"""Training of the networks. Needs the extra `deep`."""

import writer_features.deep  # noqa: F401  (gives the install command if torch is missing)
