"""What the station and the collector both need in order to run."""
