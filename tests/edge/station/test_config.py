import re
from pathlib import Path

import pytest

from edge.station.config import Config
from models.errors import InputError
from models.settings import read_settings

SMALLEST = """\
station: 007
broker: {host: 127.0.0.1, port: 1883}
model: model.json        # the first model; omit it to only collect
state_dir: state
hits_per_test: 3
hardware: {backend: replay, manifest: hits/manifest.csv}
"""


def read(folder, text, encoding="utf-8"):
    (folder / "station.yaml").write_text(text, encoding)
    return read_settings(folder / "station.yaml", Config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_are_relative_to_the_file_and_names_stay_text(tmp_path, encoding):
    config = read(tmp_path, SMALLEST, encoding)
    assert (config.station, config.hardware.manifest) == ("007", tmp_path / "hits/manifest.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hits_per_test", "hits_per_tset", "`hits_per_tset` is not a setting. Did you mean 'hits_per_test'"),
        ("hits_per_test: 3", "hits_per_test: 0", "`hits_per_test`.*>= 1"),
        ("hits_per_test: 3", "hits_per_test: three", "`hits_per_test`"),
        ("hits_per_test: 3", "test_timeout_s: nan", "`test_timeout_s`"),
        ("hits_per_test: 3", "hits_per_test: 3\nhits_per_test: 1", "`hits_per_test` is set twice"),
        ("port: 1883", "port: 70000", "`broker.port`"),
        ("port: 1883", "prot: 1883", "`broker.prot`"),
        ("007", "gate/+", "`station`"),
        ("replay", "repaly", "`hardware.backend`.*Did you mean 'replay'"),
        ("replay", "usb", "`hardware.backend`.*alsa, mcc172, .*replay, simulated"),
        ("backend: replay, ", "", "`hardware.backend` is missing.*alsa, mcc172"),
        ("port: 1883", "protocol: 4", "`broker.protocol`.*3.1.1"),
        ("replay, manifest: hits/manifest.csv", "alsa, trigger: {kind: gpio, edge: up}", "which are falling, rising"),
        ("replay, manifest: hits/manifest.csv", "simulated, devise: hw:0", "`hardware.devise` is not a setting"),
        ("hits_per_test: 3", "lamps: {pass: 14}", "`lamps`.*high while the Pi boots"),
        ("hits_per_test: 3", "lamps: {pass: 16}", "a replay must never signal a pass"),
        (
            "replay, manifest: hits/manifest.csv}",
            "alsa, device: 'hw:sndrpihifiberry'}\nlamps: {ready: 18}",
            "GPIO 18 is used twice",
        ),
        ("state_dir: state", "", "`state_dir` is missing"),
        ("1883}", "1883", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, SMALLEST.replace(old, new))


@pytest.mark.parametrize(("name", "pass_pin"), [("station", 23), ("station-small-pieces", 16)])
def test_the_examples_are_valid_with_their_comments_turned_on(tmp_path, name, pass_pin):
    example = (Path(__file__).parents[3] / f"systemd/{name}.yaml").read_text().split("\n", 2)[2]
    assert read(tmp_path, re.sub(r"(?m)^( *)# ", r"\1", example)).lamps.pins["pass"] == pass_pin


def test_an_alias_repeats_its_anchor(tmp_path):
    config = read(tmp_path, SMALLEST.replace("007", "&name gate").replace("state_dir: state", "state_dir: *name"))
    assert config.state_dir == tmp_path / "gate"
