"""One volume: who wrote which page and which line."""
