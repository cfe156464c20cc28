"""The table of when each model was first used. It is a part of the store's version 4."""

SQL = """
CREATE TABLE models (name TEXT PRIMARY KEY, first_time TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO models SELECT model, min(time) FROM blocks WHERE model NOT NULL GROUP BY model
"""
