# The default pipeline, and a small network that ships trained. Needs the extra `deep`.
sources: [kas, surf, cgd, window, outline]
