"""The store's tables, as one step for each version of the format. A released step is never edited."""

VERSION_1 = """
CREATE TABLE results (
    number INTEGER PRIMARY KEY, station TEXT NOT NULL, id TEXT NOT NULL, journal TEXT NOT NULL, seq INTEGER NOT NULL,
    specimen TEXT NOT NULL, verdict TEXT NOT NULL, time TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (id, station)
);
CREATE INDEX results_by_seq ON results (station, journal, seq);
CREATE INDEX results_by_specimen ON results (specimen, time);
CREATE INDEX results_by_time ON results (time);
CREATE INDEX results_by_verdict_time ON results (verdict, time);
CREATE INDEX results_by_station_time ON results (station, time);
CREATE INDEX results_by_station_verdict_time ON results (station, verdict, time);
CREATE INDEX results_for_search ON results (specimen COLLATE NOCASE, time, verdict, station);
CREATE TABLE days (
    day TEXT NOT NULL, station TEXT NOT NULL, passed INTEGER NOT NULL, rejected INTEGER NOT NULL,
    reviewed INTEGER NOT NULL, ungraded INTEGER NOT NULL, speed_sum REAL NOT NULL, speed_count INTEGER NOT NULL,
    PRIMARY KEY (day, station)
) WITHOUT ROWID;
CREATE TABLE journals (
    station TEXT NOT NULL, id TEXT NOT NULL, last_seq INTEGER NOT NULL DEFAULT 0, whole_to INTEGER NOT NULL DEFAULT 0,
    stored INTEGER NOT NULL DEFAULT 0, forked INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (station, id)
) WITHOUT ROWID;
CREATE TABLE wanted (number INTEGER PRIMARY KEY, station TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL);
CREATE UNIQUE INDEX wanted_by_name ON wanted (station, name);
CREATE INDEX wanted_in_order ON wanted (station, kind, number);
CREATE TABLE stations (name TEXT PRIMARY KEY, seen TEXT NOT NULL, status BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE skipped (reason TEXT PRIMARY KEY, count INTEGER NOT NULL, latest TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE labels (
    number INTEGER PRIMARY KEY, specimen TEXT NOT NULL, result TEXT NOT NULL, label TEXT NOT NULL,
    file TEXT NOT NULL, time TEXT NOT NULL
);
CREATE INDEX labels_by_specimen ON labels (specimen)
"""
VERSION_2 = """
-- A finding is withdrawn by a later row with an empty label.
ALTER TABLE labels ADD COLUMN person TEXT;
CREATE TABLE audit_picks (specimen TEXT NOT NULL, result TEXT PRIMARY KEY, chance REAL NOT NULL, time TEXT NOT NULL);
CREATE TABLE retired (station TEXT PRIMARY KEY, person TEXT NOT NULL, time TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE assays (
    number INTEGER PRIMARY KEY, lab TEXT NOT NULL, sample TEXT NOT NULL, lot TEXT, day TEXT NOT NULL, grade TEXT,
    digest TEXT NOT NULL UNIQUE, body BLOB NOT NULL
);
CREATE INDEX assays_by_day ON assays (day);
CREATE INDEX assays_by_lot ON assays (lot, day)
"""
STEPS = (VERSION_1, VERSION_2)
