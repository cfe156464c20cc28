import sqlite3
from contextlib import closing

import pytest

from edge.runtime.database import open_database, read_database
from models.errors import InputError

FIRST, SECOND = "CREATE TABLE a AS SELECT 1 AS x", "ALTER TABLE a ADD COLUMN y DEFAULT 2"


def test_a_reader_sees_an_older_file_migrated_and_leaves_it_to_its_writer(tmp_path):
    with closing(open_database(path := tmp_path / "file", FIRST)) as writer:
        with writer:
            writer.execute("INSERT INTO a VALUES (5)")
        with closing(read_database(path, FIRST, SECOND)) as reader:
            assert reader.execute("SELECT * FROM a").fetchall() == [(1, 2), (5, 2)]
            with pytest.raises(sqlite3.OperationalError, match="readonly"):
                reader.execute("DELETE FROM a")
        assert writer.execute("SELECT * FROM a").fetchall() == [(1,), (5,)]


@pytest.mark.parametrize("opener", [open_database, read_database])
def test_a_newer_file_is_refused(tmp_path, opener):
    open_database(tmp_path / "file", FIRST, SECOND).close()
    with pytest.raises(InputError, match=r"version 2\. Upgrade"):
        opener(tmp_path / "file", FIRST)
