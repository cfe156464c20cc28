"""The journal's tables, as one step for each version of the format."""

from edge.protocol.migrations import decode_result
from edge.protocol.specimen_ids import specimen_key

VERSION_1 = """
CREATE TABLE journals (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, station TEXT NOT NULL, home TEXT NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE open_test (body BLOB NOT NULL);
CREATE TABLE commands (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE results (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, station TEXT NOT NULL, journal TEXT NOT NULL,
    seq INTEGER NOT NULL, specimen TEXT NOT NULL, source TEXT NOT NULL, verdict TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'sent', 'denied', 'confirmed')),
    sent_time TEXT, body BLOB NOT NULL
);
CREATE INDEX results_by_state ON results (state, number);
CREATE INDEX results_by_seq ON results (journal, seq);
CREATE INDEX results_by_specimen ON results (specimen, source, verdict);
-- Counting a long backlog for every status would hold a hit up.
CREATE TABLE backlog AS SELECT 0 AS count;
CREATE TRIGGER result_added AFTER INSERT ON results BEGIN UPDATE backlog SET count = count + 1; END;
CREATE TRIGGER result_moved AFTER UPDATE OF state ON results BEGIN
    UPDATE backlog SET count = count + (new.state = 'waiting') - (old.state = 'waiting');
END;
CREATE TABLE hits (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, station TEXT NOT NULL, bytes INTEGER NOT NULL,
    confirmed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX hits_by_confirmation ON hits (confirmed, number, bytes);
CREATE TABLE samples (number INTEGER PRIMARY KEY, body BLOB NOT NULL)
"""
# Doubts outlast a retest, the plant's holds are kept, and delivery no longer goes by the wall clock.
VERSION_2 = """
CREATE TABLE histories (
    key TEXT NOT NULL, source TEXT NOT NULL, tests INTEGER NOT NULL, PRIMARY KEY (key, source)
) WITHOUT ROWID;
INSERT INTO histories SELECT specimen_key(specimen), source, count(*) FROM results GROUP BY 1, 2;
CREATE TABLE doubts (
    key TEXT NOT NULL, source TEXT NOT NULL, result TEXT NOT NULL, is_reject INTEGER NOT NULL,
    PRIMARY KEY (key, source, result)
) WITHOUT ROWID;
INSERT INTO doubts SELECT specimen_key(specimen), source, id, verdict = 'reject' FROM results
    WHERE CASE verdict WHEN 'review' THEN is_doubt(body) ELSE verdict = 'reject' END;
CREATE TABLE released (result TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE holds (
    key TEXT NOT NULL, source TEXT NOT NULL, is_barred INTEGER NOT NULL, PRIMARY KEY (key, source)
) WITHOUT ROWID;
CREATE TABLE holds_read AS SELECT '' AS mark;
DROP INDEX results_by_specimen;
ALTER TABLE results RENAME COLUMN sent_time TO sent_run;
ALTER TABLE results ADD COLUMN sent_round INTEGER NOT NULL DEFAULT 0
"""
# Holds are kept as the events that made them. Version 2 knew only that the plant barred an ID, and not why.
# So a stand-in keeps that bar until the plant's own events for the ID arrive.
VERSION_3 = """
CREATE TABLE events (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, likeness TEXT, body BLOB NOT NULL,
    is_stand_in INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX events_by_likeness ON events (likeness);
INSERT INTO events (id, key, body) SELECT id, key, json_object(
    'event', 'doubt', 'id', id, 'specimen', specimen, 'source', source, 'verdict', verdict, 'station', station,
    'journal', journal, 'seq', seq, 'reason_code', json_extract(text, '$.reason_code'),
    'time', coalesce(json_extract(text, '$.time'), ''),
    'clock_synchronised', json(iif(json_extract(text, '$.clock_synchronised'), 'true', 'false'))
) FROM (
    SELECT results.*, key, iif(json_valid(CAST(body AS TEXT)), CAST(body AS TEXT), '{}') AS text
    FROM doubts JOIN results ON id = result WHERE result NOT IN released
) ORDER BY number;
INSERT INTO events (id, key, is_stand_in, body) SELECT source || ' ' || key, key, 1, json_object(
    'event', 'doubt', 'id', source || ' ' || key, 'specimen', key, 'source', source, 'verdict', 'review', 'station', '',
    'journal', '', 'seq', 0, 'reason_code', NULL, 'time', '', 'clock_synchronised', json('false')
) FROM holds WHERE is_barred;
DROP TABLE doubts;
DROP TABLE released;
DROP TABLE holds;
ALTER TABLE journals ADD COLUMN has_caught_up INTEGER NOT NULL DEFAULT 0;
UPDATE journals SET has_caught_up = 1
"""
STEPS = (VERSION_1, VERSION_2, VERSION_3)


def is_doubt(body: bytes) -> bool:
    """Whether a review of version 1 counted as a doubt in version 2. An unreadable one counts."""
    try:
        return decode_result(body).reason_code not in ("mixed_up", "too_little_evidence", "simulated_model")
    except ValueError:
        return True


FUNCTIONS = (specimen_key, is_doubt)
