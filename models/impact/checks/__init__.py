"""Whether a hit is worth grading."""
