"""The scoreboard: cases that measure what users get, and the figures that they are held to."""
