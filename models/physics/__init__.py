"""The elastic block."""
