"""The tables of second opinions and of the trainer's jobs. They are a part of the store's version 4."""

SQL = """
CREATE TABLE opinions (number INTEGER PRIMARY KEY, key TEXT NOT NULL, model TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX opinions_by_key ON opinions (key, number, model);
CREATE TABLE jobs (number INTEGER PRIMARY KEY, body TEXT NOT NULL)
"""
