"""How large a table may be. One at these limits can be read in 2 GiB of memory."""

MAX_TABLE_BYTES = 100 * 2**20
MAX_CELLS = 10_000_000
MAX_LINES, MAX_COLUMNS = 2**20, 2**14  # those of a spreadsheet
