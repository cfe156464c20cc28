"""The tables for the lab's samples and certificates. They are a part of the store's version 4.

`assays` keeps every assay as it came. `samples` says which one counts for each sample.
"""

_FINAL = ";".join(
    f"CREATE TRIGGER {table}_{name} BEFORE {change} ON {table} BEGIN SELECT raise(ABORT, '{table} are final'); END"
    for table in ("sample_decisions", "lot_certificates")
    for name, change in (("edited", "UPDATE"), ("deleted", "DELETE"))
)
SQL = f"""
ALTER TABLE assays ADD COLUMN key TEXT;
-- Earlier versions filed a row under the day of its grading if they could not read its date.
CREATE TEMP TABLE dated AS SELECT number, specimen_key(coalesce(lot, '')) AS lot_key, iif(
    replace(json_extract(text, '$.date'), '-', '') LIKE replace(day, '-', '') || '%', day, ''
) AS day, coalesce(json_extract(text, '$.time'), '') AS time FROM (
    SELECT *, iif(json_valid(CAST(body AS TEXT)), CAST(body AS TEXT), '{{}}') AS text FROM assays
);
UPDATE assays SET key = iif(lot_key = '', char(31) || lab || char(31) || dated.day, lot_key) || char(31) || sample
    FROM dated WHERE dated.number = assays.number;
CREATE INDEX assays_by_key ON assays (key);
-- An empty `day` is an undated sample. `time` is when it was last graded or decided on. `sent` and `line` are when its
-- values first came, and where they stood in the lab's table.
CREATE TABLE samples (
    key TEXT PRIMARY KEY, assay INTEGER NOT NULL, lot_key TEXT NOT NULL, kind TEXT NOT NULL, day TEXT NOT NULL,
    batch TEXT NOT NULL, time TEXT NOT NULL, sent TEXT NOT NULL, line INTEGER NOT NULL,
    is_withdrawn INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
INSERT OR REPLACE INTO samples SELECT key, number, lot_key, 'sample', dated.day, '', time, time, 0, 0
    FROM assays JOIN dated USING (number) ORDER BY iif(dated.day = '', assays.day, dated.day), number;
DROP TABLE dated;
CREATE INDEX samples_by_lot ON samples (kind, lot_key, day, assay);
CREATE INDEX samples_by_day ON samples (kind, day, assay);
CREATE INDEX samples_checking ON samples (day, assay, batch, sent, is_withdrawn) WHERE kind != 'sample';
-- A lot's days are those of its dated samples, and `latest` is its last assay.
CREATE TABLE lots (
    key TEXT PRIMARY KEY, name TEXT NOT NULL, first_day TEXT NOT NULL, last_day TEXT NOT NULL, latest INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO lots SELECT lot_key, min(lot), coalesce(min(nullif(samples.day, '')), ''), max(samples.day), max(assay)
    FROM samples JOIN assays ON number = assay WHERE lot_key != '' GROUP BY lot_key;
CREATE INDEX lots_by_day ON lots (last_day, latest);
CREATE TABLE sample_decisions (
    number INTEGER PRIMARY KEY, assay INTEGER NOT NULL, action TEXT NOT NULL, person TEXT NOT NULL,
    comment TEXT NOT NULL, time TEXT NOT NULL
);
CREATE INDEX sample_decisions_by_assay ON sample_decisions (assay);
-- `sheets` holds the certificate as it was issued, in each language.
CREATE TABLE lot_certificates (
    number INTEGER PRIMARY KEY, lot_key TEXT NOT NULL, customer_key TEXT NOT NULL, replaces INTEGER UNIQUE,
    person TEXT NOT NULL, time TEXT NOT NULL, body BLOB NOT NULL, sheets BLOB NOT NULL
);
CREATE INDEX lot_certificates_by_lot ON lot_certificates (lot_key, customer_key);
{_FINAL}
"""
