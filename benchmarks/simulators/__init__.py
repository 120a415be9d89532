"""Programs that make hard inputs of clean pages. They are tests: nothing is trained on their output."""
