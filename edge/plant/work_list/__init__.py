"""The yard's own list of blocks: reading its sheet, matching its rows to blocks, and what it then tells."""
