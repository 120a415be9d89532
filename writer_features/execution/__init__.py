"""Where the work on pages is done: workers, the cache and progress."""
