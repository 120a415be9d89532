"""The steps that commands are made of: fit, encode, tune, benchmark."""
