from contextlib import closing

from edge.plant.findings import enter_finding, withdraw_finding
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.search import Search
from edge.plant.store.store import Store
from tests.support.records import fill_store, result


def test_a_search_follows_a_blocks_standing_and_finding_in_all_its_tests(tmp_path):
    fill_store(tmp_path, [result(specimen="Ñu-1", verdict="reject", reason="crack"), result(specimen="N-2", seq=2)])
    with closing(Store.for_writing(tmp_path)) as store:

        def found(**filters):
            return sorted(number for number, _ in Search(**filters).rows(store))

        enter_finding(store, blocks_of(store, "Ñu-1")[0].results, "sound", "Ana")
        fill_store(tmp_path, [result(specimen="ñu-1", seq=3)])
        assert found(finding="sound") == found(standing="reject") == found(specimen="n\N{COMBINING TILDE}U") == [1, 3]
        assert found(specimen="n") == found(standing="pass") == [2]
        block = decide(store, 1, "scrap", "Ana", "Split in the yard")
        assert (found(standing="reject"), found(standing="scrapped", finding="sound", verdict="pass")) == ([], [3])
        withdraw_finding(store, block.results, "Ana")
        assert found(finding="sound") == []
