"""From IDs and hits to results."""
