"""The public verbs and their options. Each verb parses its options and calls."""
