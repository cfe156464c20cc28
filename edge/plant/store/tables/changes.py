"""The log of which blocks have changed, and the tokens that may read it. They are a part of the store's version 4.

Triggers keep the log, so no writer can forget to. The blocks from before it began need no rows, since a reader starts
by going through the blocks themselves.
"""

_CHANGES = {
    "block_stored": ("INSERT ON blocks", "SELECT NEW.number"),  # a block is changed by replacing its row
    "block_merged": ("DELETE ON blocks", "SELECT OLD.number"),
    "result_mended": ("UPDATE OF body ON results", "SELECT NEW.block WHERE NEW.block NOT NULL"),
    "finding_added": ("INSERT ON labels", "SELECT block FROM results WHERE id = NEW.result AND block NOT NULL"),
    "listing_added": ("INSERT ON listings", "SELECT NEW.block WHERE NEW.block NOT NULL"),
    "listing_removed": ("DELETE ON listings", "SELECT OLD.block WHERE OLD.block NOT NULL"),
    "listing_changed": (
        "UPDATE ON listings WHEN (OLD.block, OLD.columns) IS NOT (NEW.block, NEW.columns)",
        "SELECT OLD.block WHERE OLD.block NOT NULL UNION SELECT NEW.block WHERE NEW.block NOT NULL",
    ),
}
_TRIGGERS = ";".join(
    f"CREATE TRIGGER log_{name} AFTER {event} BEGIN INSERT INTO changes (block) {blocks}; END"
    for name, (event, blocks) in _CHANGES.items()
)
SQL = f"""
-- A restored store repeats numbers, so a reader keeps its place by the random mark. The first row has no block.
CREATE TABLE changes (number INTEGER PRIMARY KEY, block INTEGER, mark TEXT NOT NULL DEFAULT (hex(randomblob(6))));
INSERT INTO changes DEFAULT VALUES;
CREATE TABLE tokens (name TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, person TEXT NOT NULL, time TEXT NOT NULL);
{_TRIGGERS}
"""
