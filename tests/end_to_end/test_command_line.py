import csv
import os
from importlib.metadata import version

import pytest

from tests.support.processes import eventually, json_lines, tapstone


def test_the_version_is_the_installed_one():
    assert tapstone("--version").stdout == f"tapstone {version('tapstone')}\n"


@pytest.mark.parametrize("command", [[], ["strike"], ["model", "sign"]])
def test_short_help_works_at_every_depth(command):
    assert tapstone(*command, "-h").stdout.startswith("Usage:")


def test_a_shell_can_complete_a_command():
    asked = {"_TAPSTONE_COMPLETE": "complete_bash", "COMP_WORDS": "tapstone cla", "COMP_CWORD": "1"}
    assert tapstone(env=os.environ | asked).stdout.split() == ["classify"]


def test_a_wrong_choice_lists_the_right_ones():
    assert "dead-sensor" in tapstone("strike", "--fault", "x", succeeds=False).stderr


def test_classify_adds_up_its_verdicts_and_writes_them(tmp_path, toy_model, toy_manifest):
    printed = json_lines(tapstone("classify", toy_model, toy_manifest, "--json", "-o", tmp_path / "out.csv"))
    verdicts = [line["verdict"] for line in printed]
    assert [row["verdict"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())] == verdicts
    totals = tapstone("classify", toy_model, toy_manifest).stdout.splitlines()[-1]
    assert totals.startswith(f"64 in all: {verdicts.count('pass')} pass, {verdicts.count('reject')} reject")


def test_the_brokers_variable_serves_only_a_command_that_names_a_station(site):
    station = site.station(broker := site.broker(), None, hardware={"backend": "simulated"})
    eventually(lambda: "is ready" in station.log)
    tapstone("open", "B1", "--station", "gate-1", env=os.environ | {"TAPSTONE_BROKER": broker.url})
    tapstone("cancel", "--config", site.folder / "gate-1/station.yaml", env=os.environ | {"TAPSTONE_BROKER": "unused"})
    eventually(lambda: "'B1': ungraded" in station.log)
