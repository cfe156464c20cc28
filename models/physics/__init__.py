"""The simulated block."""
