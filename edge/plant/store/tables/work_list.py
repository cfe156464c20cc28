"""The tables for the yard's own list of blocks. They are a part of the store's version 4.

A listing belongs to one block, and not to an ID, since IDs get re-used. Until its block is tested, `block` is null and
it waits for the first block with its ID whose first test is between `waits_from` and `waits_until`.
"""

_KIND = "source, stone, bench, outcome, finding"


def _recount(listings: str) -> str:
    """SQL that copies afresh how the blocks of some listings turned out. A decision does not change the stone."""
    return f"""
    DELETE FROM listed_outcomes WHERE listing IN (SELECT number FROM listings WHERE {listings});
    INSERT INTO listed_outcomes SELECT listings.number, blocks.source, listings.stone, listings.bench,
        iif(blocks.standing IN ('pass', 'reject', 'review'), blocks.standing, blocks.verdict),
        coalesce(results.finding, '')
        FROM listings CROSS JOIN blocks ON blocks.number = listings.block
        CROSS JOIN results ON results.number = blocks.number WHERE {listings};"""


def _count(row: str, step: int) -> str:
    values = ", ".join(f"{row}.{name}" for name in _KIND.split(", "))
    return f"""INSERT INTO listed_tallies VALUES ({values}, {step})
        ON CONFLICT ({_KIND}) DO UPDATE SET blocks = blocks + excluded.blocks;"""


SQL = f"""
CREATE TABLE listings (
    number INTEGER PRIMARY KEY, key TEXT NOT NULL, block INTEGER UNIQUE, specimen TEXT NOT NULL,
    stone TEXT NOT NULL COLLATE NOCASE, bench TEXT NOT NULL COLLATE NOCASE, order_name TEXT NOT NULL, weight_kg REAL,
    length_mm REAL, width_mm REAL, height_mm REAL, columns TEXT NOT NULL, file TEXT NOT NULL, person TEXT,
    time TEXT NOT NULL, waits_from TEXT NOT NULL, waits_until TEXT NOT NULL
);
CREATE INDEX listings_by_key ON listings (key);
CREATE INDEX listings_waiting ON listings (waits_until DESC) WHERE block IS NULL;
CREATE INDEX listings_weighed ON listings (stone) WHERE weight_kg NOT NULL AND coalesce(block, length_mm) NOT NULL;
CREATE TABLE listing_columns (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
-- What a later sheet changed.
CREATE TABLE earlier_listings (
    listing INTEGER NOT NULL, columns TEXT NOT NULL, file TEXT NOT NULL, person TEXT, time TEXT NOT NULL
);
CREATE INDEX earlier_listings_by_listing ON earlier_listings (listing);
CREATE TRIGGER listing_replaced AFTER UPDATE OF columns ON listings WHEN OLD.columns != NEW.columns BEGIN
    INSERT INTO earlier_listings VALUES (OLD.number, OLD.columns, OLD.file, OLD.person, OLD.time);
END;
-- Its rowid is the listing's number.
CREATE VIRTUAL TABLE listing_words USING fts5(
    words, tokenize = 'unicode61 remove_diacritics 2', prefix = '1 2 3 4', columnsize = 0
);
-- Counting a million blocks afresh takes seconds, so triggers keep the counts by stone and bench.
CREATE TABLE listed_outcomes (
    listing INTEGER PRIMARY KEY, source TEXT, stone TEXT, bench TEXT, outcome TEXT, finding TEXT
);
CREATE TABLE listed_tallies (
    source TEXT, stone TEXT COLLATE NOCASE, bench TEXT COLLATE NOCASE, outcome TEXT, finding TEXT,
    blocks INTEGER NOT NULL, PRIMARY KEY ({_KIND})
) WITHOUT ROWID;
CREATE TRIGGER listed_outcome_added AFTER INSERT ON listed_outcomes BEGIN {_count("NEW", 1)} END;
CREATE TRIGGER listed_outcome_removed AFTER DELETE ON listed_outcomes BEGIN {_count("OLD", -1)} END;
CREATE TRIGGER listing_counted AFTER INSERT ON listings WHEN NEW.block NOT NULL BEGIN
    {_recount("listings.number = NEW.number")}
END;
CREATE TRIGGER listing_recounted AFTER UPDATE OF block, stone, bench ON listings BEGIN
    {_recount("listings.number = NEW.number")}
END;
CREATE TRIGGER listed_block_stored AFTER INSERT ON blocks
WHEN EXISTS (SELECT 1 FROM listings WHERE key = NEW.key) BEGIN
    UPDATE listings SET block = NEW.number WHERE number = (
        SELECT max(number) FROM listings INDEXED BY listings_by_key WHERE key = NEW.key AND block IS NULL
        AND NEW.first_time > waits_from AND NEW.first_time < waits_until
    ) AND NOT EXISTS (SELECT 1 FROM listings WHERE block = NEW.number);
    {_recount("listings.block = NEW.number")}
END;
-- A late result has joined the block to another, which takes its listing unless it has one.
CREATE TRIGGER listed_block_joined AFTER DELETE ON blocks BEGIN
    UPDATE OR IGNORE listings SET block = (SELECT block FROM results WHERE number = OLD.number)
        WHERE block = OLD.number;
    {_recount("listings.block = OLD.number")}
END;
CREATE TRIGGER listed_block_sawn AFTER UPDATE OF finding ON results WHEN OLD.finding IS NOT NEW.finding BEGIN
    {_recount("listings.block = NEW.number")}
END
"""
