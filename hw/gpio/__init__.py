"""The header's pins, through either library."""
