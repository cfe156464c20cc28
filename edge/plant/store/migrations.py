"""The store's tables, as one step for each version of the format. A released step is never edited."""

import msgspec

from edge.plant.store.records import blocks_from, holds_from, stored_result
from edge.plant.store.tallies import TALLIES
from edge.protocol.retests import specimen_key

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
CREATE INDEX assays_by_lot ON assays (lot, day);
-- The columns from `verdict` to `time` are those of the test that decided the block's issued verdict.
CREATE TABLE blocks (
    number INTEGER PRIMARY KEY, specimen TEXT NOT NULL, key TEXT NOT NULL, first_time TEXT NOT NULL,
    last_time TEXT NOT NULL, standing TEXT NOT NULL, is_held INTEGER NOT NULL, conflict INTEGER NOT NULL,
    verdict TEXT NOT NULL, station TEXT NOT NULL, model TEXT, source TEXT NOT NULL, time TEXT NOT NULL,
    version TEXT NOT NULL, is_published INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL, action TEXT NOT NULL, person TEXT NOT NULL, comment TEXT NOT NULL,
    time TEXT NOT NULL, tests TEXT NOT NULL
);
CREATE INDEX decisions_by_key ON decisions (key);
CREATE TRIGGER decision_edited BEFORE UPDATE ON decisions BEGIN SELECT raise(ABORT, 'decisions are final'); END;
CREATE TRIGGER decision_deleted BEFORE DELETE ON decisions BEGIN SELECT raise(ABORT, 'decisions are final'); END;
-- What stations are told, in order. A restored store repeats numbers, so a station keeps its place by the random mark.
CREATE TABLE holds (
    number INTEGER PRIMARY KEY, mark TEXT NOT NULL UNIQUE DEFAULT (hex(randomblob(8))), key TEXT NOT NULL,
    source TEXT NOT NULL, is_barred INTEGER NOT NULL, released TEXT NOT NULL
);
CREATE INDEX holds_by_key ON holds (key, source);
ALTER TABLE results ADD COLUMN key TEXT;
ALTER TABLE results ADD COLUMN block INTEGER;
-- Copies of the block's standing and latest finding, so that one index can serve a search by them in order of time.
ALTER TABLE results ADD COLUMN standing TEXT;
ALTER TABLE results ADD COLUMN finding TEXT;
CREATE TEMP TABLE found AS SELECT specimen_key(specimen) AS key, blocks_and_holds(json_group_array(
    json_array(number, hex(body), station, id, journal, seq, specimen, verdict, time)
)) AS parts FROM results GROUP BY 1;
INSERT INTO blocks SELECT
    json_extract(value, '$[0]'), json_extract(value, '$[1]'), found.key, json_extract(value, '$[3]'),
    json_extract(value, '$[4]'), json_extract(value, '$[5]'), json_extract(value, '$[6]'), json_extract(value, '$[7]'),
    json_extract(value, '$[8]'), json_extract(value, '$[9]'), json_extract(value, '$[10]'),
    json_extract(value, '$[11]'), json_extract(value, '$[12]'), json_extract(value, '$[13]'), 1
    FROM found, json_each(parts, '$.blocks');
INSERT INTO holds (key, source, is_barred, released)
    SELECT found.key, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]')
    FROM found, json_each(parts, '$.holds');
CREATE TEMP TABLE links (result INTEGER PRIMARY KEY, key TEXT, block INTEGER);
INSERT INTO links SELECT json_extract(value, '$[0]'), found.key, json_extract(value, '$[1]')
    FROM found, json_each(parts, '$.links');
UPDATE results SET (key, block) = (SELECT key, block FROM links WHERE result = number);
DROP TABLE found;
DROP TABLE links;
UPDATE results SET standing = (SELECT standing FROM blocks WHERE blocks.number = block);
UPDATE results SET finding = latest.label FROM (
    SELECT block, label, max(labels.number) FROM labels CROSS JOIN results ON id = result GROUP BY block
) AS latest WHERE latest.block = results.block;
DROP INDEX results_for_search;
CREATE INDEX results_by_key ON results (key, time, verdict, station, standing, finding);
CREATE INDEX results_by_standing_time ON results (standing, time, verdict, station);
CREATE INDEX results_by_finding_time ON results (finding, time, verdict, station, standing) WHERE finding IS NOT NULL;
CREATE INDEX blocks_by_key ON blocks (key);
CREATE INDEX blocks_by_time ON blocks (source, time, station, model, verdict);
CREATE INDEX blocks_held ON blocks (conflict, last_time) WHERE is_held;
CREATE INDEX blocks_unpublished ON blocks (number) WHERE NOT is_published
"""
STEPS = (VERSION_1, VERSION_2 + TALLIES)


def blocks_and_holds(rows: str) -> str:
    """The rows that one ID's results give the new tables. It takes and returns JSON, so that SQL can call it."""
    arrived = sorted(msgspec.json.decode(rows))
    blocks = blocks_from([(number, stored_result(bytes.fromhex(body), kept)) for number, body, *kept in arrived])
    parts = {
        "blocks": [[*block.row(), block.version] for block in blocks],
        "links": [(number, block.number) for block in blocks for number in block.result_numbers],
        "holds": holds_from(blocks),
    }
    return msgspec.json.encode(parts).decode()


FUNCTIONS = (specimen_key, blocks_and_holds)
