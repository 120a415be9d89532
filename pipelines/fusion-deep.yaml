# The default pipeline, with a small network that ships trained in the place of the source deslanted.
# Needs the extra `deep`.
sources: [kas, surf, cgd, window, outline]
