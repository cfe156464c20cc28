"""The tables that count blocks for the quality report. They are a part of the store's version 2.

Counting a million blocks afresh takes seconds, so triggers keep the counts: before any change the blocks that it
touches are counted out, and after it they are counted in again.
"""

_OWN_RESULTS = "results.key = blocks.key AND results.block = blocks.number"
_KIND = "source, month, station, model, verdict, finding, chance"
_BLOCK_OF_RESULT = "IN (SELECT block FROM results WHERE id = NEW.result)"
_HAS_NOTES = "NEW.id IN (SELECT result FROM labels) OR NEW.id IN (SELECT result FROM audit_picks)"
_CHANGES = {
    "block_added": ("INSERT ON blocks", "= NEW.number"),
    "block_removed": ("DELETE ON blocks", "= OLD.number"),
    "result_moved": (f"UPDATE OF block ON results WHEN {_HAS_NOTES}", "IN (OLD.block, NEW.block)"),
    "finding_added": ("INSERT ON labels", _BLOCK_OF_RESULT),
    "pick_added": ("INSERT ON audit_picks", _BLOCK_OF_RESULT),
    "pick_changed": ("UPDATE ON audit_picks", _BLOCK_OF_RESULT),
}
_TRIGGERS = ";".join(
    f"""CREATE TRIGGER {moment}_{name} {moment} {event} BEGIN
        INSERT INTO tallies SELECT {_KIND}, {step} FROM outcomes WHERE number {blocks}
        ON CONFLICT ({_KIND}) DO UPDATE SET blocks = blocks + excluded.blocks;
    END"""
    for name, (event, blocks) in _CHANGES.items()
    for moment, step in [("before", -1), ("after", 1)]
)
TALLIES = f""";
CREATE INDEX labels_by_result ON labels (result);
CREATE INDEX labels_by_label ON labels (label);
CREATE VIEW outcomes AS SELECT
    number, specimen, time, source, substr(time, 1, 7) AS month, station, coalesce(model, '') AS model, verdict,
    coalesce((
        SELECT label FROM results CROSS JOIN labels ON result = id WHERE {_OWN_RESULTS} ORDER BY labels.number DESC
    ), '') AS finding,
    coalesce((SELECT chance FROM results CROSS JOIN audit_picks ON result = id WHERE {_OWN_RESULTS}), 0) AS chance
    FROM blocks;
CREATE TABLE tallies (
    source TEXT, month TEXT, station TEXT, model TEXT, verdict TEXT, finding TEXT, chance REAL,
    blocks INTEGER NOT NULL, PRIMARY KEY ({_KIND})
) WITHOUT ROWID;
INSERT INTO tallies SELECT {_KIND}, count(*) FROM outcomes GROUP BY {_KIND};
{_TRIGGERS}
"""
