"""From a stream of frames to one window for each blow."""
