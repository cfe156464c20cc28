"""All that goes to the plant."""
