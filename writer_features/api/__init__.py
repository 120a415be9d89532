"""The public verbs, their options, and the scikit-learn transformer."""
