import io
from contextlib import closing

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from edge.cli import app
from edge.plant.lab.contracts import LIMITS, keep
from edge.plant.people import set_password
from edge.plant.store.store import Store
from edge.plant.web.pages import make_app
from models.files.tables import read_table
from tests.edge.plant.test_spanish import SPANISH, english_in

GRADES = b"grades: {extra: {Fe2O3: {max: 0.6}, Brillo: {min: 80}}}\ncustomers: {Acme: {extra: {Fe2O3: {max: 0.3}}}}"
ASSAYS = "Sample,Lot,Fe2O3,Brillo,Tonnes\ns1,<i>A,0.4,85,100\ns2,B,0.8,81,300\ns3,C,,85,50\n"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with closing(Store.for_writing(folder)) as store:
        keep(store, LIMITS, GRADES)
    (table := folder / "assays.csv").write_text(ASSAYS)
    arguments = ["assay", "grade", table, "--limits", folder / "lab" / LIMITS, "--store", folder]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    set_password(folder, "Ana", "a long password", "lab")
    (page := make_app(folder)).config["WTF_CSRF_ENABLED"] = False
    return page.test_client()


def parts(answer):
    return {row.th.text: row.td.text for row in BeautifulSoup(answer.text, "html.parser").select("#parts > tr")}


def fields(answer, form):
    inputs = BeautifulSoup(answer.text, "html.parser").select(f"{form} input")
    return {each["name"]: each.get("value", "") for each in inputs}


def test_a_blend_of_the_stores_lots_is_corrected_and_downloaded(client, tmp_path):
    typed = fields(client.get("/lab/blend"), "#order") | {"grade": "extra"}
    assert parts(client.get("/lab/blend", query_string=typed)) == {"<i>A": "100", "B": "100"}
    answer = client.get("/lab/blend", query_string=typed | {"tonnes:B": "20.5"}, headers=SPANISH)
    assert parts(answer) == {"<i>A": "100", "B": "20,5"} and not english_in(answer.text)
    assert "Excluidos por no tener valor de Fe2O3: C." in answer.text and "mezcla de prueba" in answer.text
    book = client.get("/lab/blend", query_string=fields(answer, "#download") | {"download": "xlsx"})
    (tmp_path / "blend.xlsx").write_bytes(book.data)
    book.close()
    assert sorted(read_table(tmp_path / "blend.xlsx", ["lot"]).column("tonnes")) == ["100", "120.5", "20.5"]
    order = typed | {"tonnes": "50", "cost:<i>A": "1", "cost:B": "2"}
    assert parts(client.get("/lab/blend", query_string=order)) == {"<i>A": "50"}
    assert "misses by 0.1" in client.get("/lab/blend", query_string=typed | {"customer": "Acme"}).text
    for wrong in ({"tonnes": "-1"}, {"tonnes:B": "many"}, {"grade": "none"}, {"customer": "none"}):
        assert client.get("/lab/blend", query_string=typed | wrong).status_code == 400


def test_an_uploaded_stock_is_kept_for_the_next_order(client):
    def upload(text):
        return client.post("/lab/blend", data={"file": (io.BytesIO(text.encode()), "pilas.csv")})

    client.post("/sign-in", data={"name": "Ana", "password": "a long password"})
    assert "pilas.csv does not say how much" in upload("Lot,Fe2O3,Brillo\nX,0.5,85\n").text
    answer = upload("Lote;Fe2O3;Brillo;Toneladas;Coste\nX;0,5;85;10;9\nY;0,7;85;40;5\n")
    assert parts(answer) == {"X": "10", "Y": "10"}
    answer = client.post("/lab/blend", data=fields(answer, "#order") | {"tonnes": "8"})
    assert '"Y",4.0,50.0,5.0' in client.post("/lab/blend", data=fields(answer, "#download") | {"download": "csv"}).text
