"""The index of held blocks, which is all that a search of them reads. It is a part of the store's version 4."""

SQL = """
DROP INDEX blocks_held;
CREATE INDEX blocks_held ON blocks (conflict, last_time, number, key, standing, is_held) WHERE is_held
"""
