"""A part of the store's version 4: the index of held blocks gains their IDs, so that a search reads nothing else."""

SQL = """
DROP INDEX blocks_held;
CREATE INDEX blocks_held ON blocks (conflict, last_time, number, key, is_held) WHERE is_held
"""
