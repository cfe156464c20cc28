from edge.cli.plant import default_store


def test_commands_find_the_service_s_store_unless_the_folder_has_its_own(tmp_path):
    local, service = tmp_path / "store", tmp_path / "service"
    assert default_store(local, service) == local
    service.mkdir()
    assert default_store(local, service) == service
    local.mkdir()
    assert default_store(local, service) == local
