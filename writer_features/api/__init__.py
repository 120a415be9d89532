"""The public verbs. Each parses its options and calls. All take the keywords of `options.Options`."""
