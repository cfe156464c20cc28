"""The store's tables, as one step for each version of the format.

A step only reshapes what was recorded. Whatever is worked out from that is left to today's rules, by way of `stale`.
"""

from edge.plant.store.tables import changes, held_search, lab, models, retraining, work_list
from edge.plant.store.tables.tallies import TALLIES
from edge.protocol.specimen_ids import specimen_key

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
UPDATE results SET key = specimen_key(specimen);
DROP INDEX results_for_search;
CREATE INDEX results_by_key ON results (key, time, verdict, station, standing, finding);
CREATE INDEX results_by_standing_time ON results (standing, time, verdict, station);
CREATE INDEX results_by_finding_time ON results (finding, time, verdict, station, standing) WHERE finding IS NOT NULL;
CREATE INDEX blocks_by_key ON blocks (key);
CREATE INDEX blocks_by_time ON blocks (source, time, station, model, verdict);
CREATE INDEX blocks_held ON blocks (conflict, last_time) WHERE is_held;
CREATE INDEX blocks_unpublished ON blocks (number) WHERE NOT is_published
"""
# Decisions and doubts become events, which name what they end. A decision of version 2 ended all that stood against its
# own block and the earlier ones with the ID.
VERSION_3 = """
-- A restored store repeats numbers, so a station keeps its place by the random mark.
CREATE TABLE events (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, mark TEXT NOT NULL UNIQUE DEFAULT (hex(randomblob(8))),
    likeness TEXT, body TEXT NOT NULL
);
CREATE INDEX events_by_likeness ON events (likeness);
CREATE TEMP TABLE decided AS SELECT decisions.*, 'decision-' || decisions.number || '-' || decisions.time AS id,
    blocks.specimen, blocks.source, blocks.number AS block, blocks.first_time
    FROM decisions LEFT JOIN blocks ON blocks.number =
    (SELECT block FROM results WHERE key = decisions.key AND id = json_extract(tests, '$[0]'));
CREATE INDEX temp.decided_by_key ON decided (key);
INSERT INTO events (id, body) SELECT id, json_object(
    'event', 'decision', 'id', id, 'specimen', coalesce(specimen, key), 'source', coalesce(source, 'live'),
    'action', action, 'person', person, 'comment', comment, 'time', time, 'tests', json(tests),
    'ends', json((SELECT json_group_array(id) FROM (
        SELECT id FROM decided WHERE key = this.key AND number < this.number AND first_time <= this.first_time
        UNION ALL SELECT id FROM results WHERE key = this.key AND verdict IN ('reject', 'review') AND block IN
        (SELECT number FROM blocks WHERE key = this.key AND first_time < this.first_time)
    ))),
    'id_was_reused', json(iif(EXISTS (
        SELECT 1 FROM decided WHERE key = this.key AND action = 'release' AND first_time > this.first_time
        AND number < this.number
    ), 'true', 'false'))
) FROM decided AS this ORDER BY number;
DROP TABLE decided;
-- The IDs whose blocks must be worked out again. One test that passed or was ungraded stands as it did.
CREATE TABLE stale (key TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO stale SELECT key FROM results GROUP BY key
    HAVING count(*) > 1 OR min(coalesce(standing IN ('pass', 'ungraded'), 0)) = 0;
CREATE TABLE spellings (likeness TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (likeness, key)) WITHOUT ROWID;
-- Finds the trim that names a piece.
CREATE TABLE pieces (likeness TEXT NOT NULL, event TEXT NOT NULL, PRIMARY KEY (likeness, event)) WITHOUT ROWID;
-- Where the saw found the crack, from the marked corner.
ALTER TABLE labels ADD COLUMN along_length_mm REAL;
ALTER TABLE labels ADD COLUMN along_width_mm REAL;
ALTER TABLE labels ADD COLUMN along_height_mm REAL;
CREATE INDEX labels_placed ON labels (result) WHERE coalesce(along_length_mm, along_width_mm, along_height_mm) NOT NULL;
DROP TABLE holds;
DROP TABLE decisions;
CREATE INDEX events_decided ON events (number) WHERE json_extract(body, '$.event') = 'decision';
CREATE VIEW decisions AS SELECT number, body FROM events WHERE json_extract(body, '$.event') = 'decision';
CREATE TRIGGER event_edited BEFORE UPDATE OF id, body ON events BEGIN SELECT raise(ABORT, 'events are final'); END;
CREATE TRIGGER event_deleted BEFORE DELETE ON events BEGIN SELECT raise(ABORT, 'events are final'); END
"""
VERSION_4 = ";".join(each.SQL for each in (held_search, retraining, work_list, changes, lab, models))

STEPS = (VERSION_1, VERSION_2 + TALLIES, VERSION_3, VERSION_4)
FUNCTIONS = (specimen_key,)
