"""A store of made-up results, written by bulk SQL because a million would take the collector minutes."""

import shutil
import tempfile
import zlib
from contextlib import closing
from datetime import date
from pathlib import Path

import msgspec

from edge.plant.store.migrations import STEPS
from edge.plant.store.store import Store
from models.impact.verdict import Judgement
from tests.support.records import result

STATIONS, DAYS = 200, 400
# Each block has one test: 90 % pass, 7 % are rejected and 3 % are reviewed. The older half has findings on one in five.
# Each is on the work list. A new model comes every month, and the oldest reviews have a second opinion that passes,
# so that the search for those goes through every held block.
FILL = """
PRAGMA cache_size = -500000;
CREATE TEMP TABLE made AS
    WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {count})
    SELECT n, 's' || (n % {stations}) AS station, printf('%032x', n) AS id, (n - 1) / {stations} + 1 AS seq,
        printf(iif(n % 1000, 'K%07d', 'Ñ%07d'), n) AS specimen, printf(iif(n % 1000, 'k%07d', 'ñ%07d'), n) AS key,
        CASE WHEN n % 101 < 7 THEN 'reject' WHEN n % 101 < 10 THEN 'review' ELSE 'pass' END AS verdict,
        strftime('%Y-%m-%dT%H:%M:%fZ', julianday('now') - {days}.0 * ({count} - n) / {count}) AS time,
        iif(n < {count} / 2 AND n % 5 = 0, iif(n % 101 < 6 OR n % 997 = 0, 'crack', 'sound'), NULL) AS finding
    FROM counted;
INSERT INTO results (number, station, id, journal, seq, specimen, verdict, time, key, block, standing, finding, body)
    SELECT n, station, id, 'j', seq, specimen, verdict, time, key, n, verdict, finding, CAST(json_set(
        '{body}', '$.station', station, '$.id', id, '$.seq', seq, '$.specimen', specimen, '$.verdict', verdict,
        '$.time', time
    ) AS BLOB) FROM made;
INSERT INTO labels (specimen, result, label, file, time) SELECT specimen, id, finding, 'saw.csv', time FROM made
    WHERE finding IS NOT NULL;
INSERT INTO blocks SELECT n, specimen, key, time, time, verdict, verdict != 'pass', 0, verdict, station,
    printf('%016x', n * 13 / {count}), 'live', time, '', 1 FROM made;
INSERT INTO models SELECT model, min(time) FROM blocks GROUP BY 1;
INSERT INTO opinions (key, model, body) SELECT key, 'new', json_object(
    'test', id, 'model', 'new', 'time', time, 'judgement', json('{judgement}'), 'holds', json('false')
) FROM made WHERE verdict = 'review' AND n < 4000;
CREATE TEMP VIEW listed AS SELECT *, 'Marble ' || char(65 + n % 19) AS stone, 'North ' || (n % 10) AS bench,
    'PO-' || (n / 40) AS purchase FROM made;
INSERT INTO listings SELECT n, key, n, specimen, stone, bench, purchase, 15000 + n % 999, 2800, 1500, 1400,
    json_object('Block', specimen, 'Stone', stone, 'Bench', bench, 'Order', purchase), 'yard.csv', NULL, time, '', ''
    FROM listed;
INSERT INTO listing_columns (name) VALUES ('Block'), ('Stone'), ('Bench'), ('Order');
INSERT INTO listing_words (rowid, words) SELECT n, printf('%s %d %s %s %s', specimen, n, stone, bench, purchase)
    FROM listed;
INSERT INTO journals SELECT station, 'j', max(seq), max(seq), count(*), 0 FROM made GROUP BY 1;
INSERT INTO days SELECT date(time, 'localtime'), station, sum(verdict = 'pass'), sum(verdict = 'reject'),
    sum(verdict = 'review'), 0, count(*), count(*) FROM made GROUP BY 1, 2;
"""


def copy_large_store(count, folder):
    """It is made once a day, since its results end today, and kept in the temporary folder."""
    name = f"store {count} {date.today()} {zlib.crc32(repr((STEPS, FILL)).encode()):x}"
    if not (kept := Path(tempfile.gettempdir(), "tapstone-benchmarks", name)).exists():
        made = Path(tempfile.mkdtemp())
        with closing(Store.for_writing(made)) as store:
            body = msgspec.json.encode(result()).decode()
            judgement = msgspec.json.encode(msgspec.json.decode(body, type=Judgement)).decode()
            fill = FILL.format(count=count, stations=STATIONS, days=DAYS, body=body, judgement=judgement)
            store.database.executescript(fill)
        kept.parent.mkdir(exist_ok=True)
        shutil.move(made, kept)
    return shutil.copytree(kept, folder)
