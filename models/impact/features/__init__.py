"""From a test's hits to numbers, one file a kind."""
