"""One case: its likelihood ratio, and the strokes and letter forms behind it."""
