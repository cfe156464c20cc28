import csv
import io
import random
import threading
import urllib.request
from contextlib import closing
from urllib.error import HTTPError

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from edge.cli import erp
from edge.plant import block_feed
from edge.plant.backup import back_up, restore
from edge.plant.block_feed import page_after
from edge.plant.block_table import BLOCK_COLUMNS, block_table
from edge.plant.findings import enter_finding
from edge.plant.people import set_password
from edge.plant.store.blocks import block_numbered, decide
from edge.plant.store.changes import blocks_after
from edge.plant.store.store import Store
from edge.plant.store.tokens import make_token, revoke_token
from edge.plant.web import export
from edge.plant.web.pages import make_app
from edge.plant.web.server import make_server
from models.files.tables import read_table
from tests.support.cracks import cracked
from tests.support.records import fill_store, result

NASTY = "<r><t>x</t></r>"


@pytest.fixture
def store(tmp_path):
    results = [cracked(specimen="007"), result(specimen="=1+1", seq=2, time="2026-03-01T12:00:00.000Z")]
    with closing(Store.for_writing(fill_store(tmp_path / "store", results))) as opened:
        yield opened


def list_block(store, block, columns):
    with store.database as database:
        if not database.execute("UPDATE listings SET columns = ? WHERE block = ?", (columns, block)).rowcount:
            database.execute(
                "INSERT INTO listings (key, block, specimen, stone, bench, order_name, columns, file, time, waits_from,"
                " waits_until) SELECT key, number, key, '', '', '', ?, '', '', '', '' FROM blocks WHERE number = ?",
                (columns, block),
            )
        database.execute("INSERT OR IGNORE INTO listing_columns (name) SELECT key FROM json_each(?)", (columns,))


def signed_in(store, role):
    set_password(store.folder, role, "a long password", role)
    (app := make_app(store.folder)).config["WTF_CSRF_ENABLED"] = False
    (client := app.test_client()).post("/sign-in", data={"name": role, "password": "a long password"})
    return client


def test_a_file_has_a_row_a_block_and_its_text_stays_text(store, tmp_path, monkeypatch):
    list_block(store, 1, f'{{"Standing": "0012", "Note": "{NASTY}", "Order": "=A1"}}')
    client = make_app(store.folder).test_client()
    (tmp_path / "page.xlsx").write_bytes(client.get("/export/blocks.xlsx", buffered=True).data)
    (tmp_path / "page.csv").write_bytes((text := client.get("/export/blocks.csv")).data)
    CliRunner().invoke(erp.app, ["-o", str(tmp_path / "command.xlsx"), "--store", str(store.folder)])
    for name in ("page.xlsx", "page.csv", "command.xlsx"):
        table = read_table(tmp_path / name, ["specimen", "standing"])
        assert (table.column("specimen"), table.column("standing")) == (["007", "=1+1"], ["reject", "pass"])
        assert table.rows[0][-3:] == ["0012", NASTY, "=A1"] and table.names[-3] == "list: Standing"
        assert 0 < float(table.column("saleable_m3")[0]) < float(table.column("volume_m3")[0])
    assert not [cell for row in csv.reader(io.StringIO(text.text)) for cell in row if cell.startswith("=")]
    monkeypatch.setattr(export, "MOST_XLSX_BLOCKS", 1)
    assert "Choose fewer days" in client.get("/export/blocks.xlsx").text
    assert client.get("/export/blocks.xlsx?to=2026-03-02", buffered=True).status_code == 200


class Reader:
    """Follows the feed as the docs say."""

    def __init__(self):
        self.cursor, self.blocks, self.merges = "", {}, 0

    def poll(self, store):
        page = page_after(store, self.cursor)
        self.blocks = ({} if page.afresh else self.blocks) | {each["block"]: each for each in page.blocks}
        self.merges += sum(bool(self.blocks.pop(each.block, None)) for each in page.merged)
        self.cursor = page.cursor
        return page

    def has_caught_up_with(self, store):
        while self.poll(store).more:
            pass
        rows = [[*map(row.get, BLOCK_COLUMNS), row["list"].get("Bench")] for _, row in sorted(self.blocks.items())]
        return rows == [[*row, None][: len(BLOCK_COLUMNS) + 1] for row in block_table(store, blocks_after(store, 0))[1]]


def test_a_reader_misses_no_change_however_it_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(block_feed, "PAGE_BLOCKS", 3)
    rng, reader = random.Random(1), Reader()
    fill_store(tmp_path, [result(specimen=f"A{n}", seq=n + 1) for n in range(10)])
    with closing(Store.for_writing(tmp_path)) as store:
        for step in range(120):
            number = rng.choice(blocks_after(store, 0))
            match rng.choice(["test", "test", "decide", "find", "list", "poll"]):
                case "test":
                    fill_store(tmp_path, [result(specimen=f"A{rng.randrange(15)}", seq=100 + step)])
                case "decide":
                    decide(store, number, rng.choice(["scrap", "release"]), "Ana", f"Step {step}")
                case "find":
                    enter_finding(store, block_numbered(store, number).results, f"crack {step}", "Ana")
                case "list":
                    list_block(store, number, f'{{"Bench": "{step}"}}')
                case "poll":
                    reader.poll(store)
            assert step % 8 != 7 or reader.has_caught_up_with(store)
        for seq, time in enumerate(["01T06", "02T18", "02T00"], 1):  # the last makes one block of the others
            fill_store(tmp_path, [result(specimen="B", station=f"s{seq}", time=f"2026-03-{time}:00:00.000Z")])
            assert reader.has_caught_up_with(store)
        assert reader.merges == 1 and not reader.poll(store).blocks


def test_a_cursor_starts_afresh_after_a_restore_or_new_saws(store, tmp_path):
    back_up(store.folder, tmp_path / "backup")
    fill_store(store.folder, [result(specimen="lost", seq=3)])
    assert (reader := Reader()).has_caught_up_with(store)
    restore(tmp_path / "backup", tmp_path / "new")
    fill_store(tmp_path / "new", [result(specimen=f"N{seq}", seq=seq) for seq in (4, 5)])
    with closing(Store.for_reading(tmp_path / "new")) as restored:
        assert reader.poll(restored).afresh and reader.has_caught_up_with(restored)
        (restored.folder / "saws.yaml").write_text("slab_mm: 30")
        assert reader.poll(restored).afresh


def test_only_an_engineer_makes_a_token_which_is_shown_once(store):
    assert signed_in(store, "foreman").post("/export/tokens", data={"name": "ERP"}).status_code == 403
    client = signed_in(store, "engineer")
    secret = (
        BeautifulSoup(client.post("/export/tokens", data={"name": "ERP"}).text, "html.parser").find(id="secret").text
    )
    assert secret not in client.get("/export").text + "".join(store.database.iterdump())
    assert "already named" in client.post("/export/tokens", data={"name": "ERP"}).text
    bearer = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/blocks", headers=bearer).json["blocks"][0]["specimen"] == "007"
    assert client.get("/api/blocks?cursor=x", headers=bearer).status_code == 400
    client.post("/export/revoke", data={"name": "ERP"})
    assert client.get("/api/blocks", headers=bearer).status_code == 401


def test_a_token_opens_its_address_alone_and_the_password_does_not(store):
    server = make_server(store.folder, "127.0.0.1", 0, "a long password")
    threading.Thread(target=server.run, daemon=True).start()

    def status(path, authorization):
        address = f"http://127.0.0.1:{server.effective_port}{path}"
        try:
            with urllib.request.urlopen(urllib.request.Request(address, headers={"Authorization": authorization})):
                return 200
        except HTTPError as error:
            with error:
                return error.code

    bearer, basic = f"Bearer {make_token(store, 'ERP', 'Ana')}", "Basic OmEgbG9uZyBwYXNzd29yZA=="
    assert [status(path, bearer) for path in ("/api/blocks", "/results", "/export/blocks.csv")] == [200, 401, 401]
    assert [status(path, basic) for path in ("/api/blocks", "/results")] == [401, 200]
    revoke_token(store, "ERP")
    assert status("/api/blocks", bearer) == 401
