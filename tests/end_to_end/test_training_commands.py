import json

from models.files.audio import write_hit
from tests.support import toy
from tests.support.processes import json_lines, tapstone


def test_train_lists_what_it_left_out_and_suggest_ranks_the_unlabelled(tmp_path):
    manifest = toy.write_set(tmp_path, ["sound", "crack"] * 8 + ["vein"] * 3, hidden=range(10, 19))
    silent = toy.hit()
    silent.samples[2] = 0
    write_hit(tmp_path / "0-1.wav", silent)
    done = tapstone("train", manifest, "-o", tmp_path / "model.json")
    assert "0-1.wav: dead sensor: channel 2" in done.stderr
    picks = json_lines(tapstone("suggest", tmp_path / "model.json", manifest, "-n", 3, "--json"))
    assert picks[0]["specimen"] in ("b016", "b017", "b018")
    assert len({pick["specimen"] for pick in picks}) == 3


def test_train_names_a_mislabelled_block_and_says_what_it_needs(tmp_path):
    manifest = toy.write_set(tmp_path, ["sound"] * 5 + ["crack"])
    manifest.write_text(manifest.read_text().replace("crack", "sound"))
    said = " ".join(tapstone("train", manifest, "-o", tmp_path / "model.json").stdout.split())
    assert "Check their findings: b005." in said
    assert "will pass nothing. It needs 8 sound blocks" in said


def test_simulate_then_evaluate_with_merged_labels(tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "size_mm: [300, 250, 700]\nsensors_mm: [[250, 200, 700], [40, 0, 100]]\n"
        "degree: 8\ndefect_scale: 2\nsample_rate_hz: 30000\n"
    )
    labels = ["--label", "sound", "--label", "crack_xy_through", "--label", "crack_zy_through"]
    tapstone("simulate", tmp_path / "set", "--rig", tmp_path / "rig.yaml", "--blocks", 6, *labels)
    merge = toy.write_table(tmp_path / "merge.csv", [["label", "merged"], ["crack_*", "<b>$crack$"]])
    report = tmp_path / "report.html"
    done = tapstone("evaluate", tmp_path / "set/manifest.csv", "--merge", merge, "--folds", 3, "--report", report)
    assert "0 of 12: too few defective blocks to state a miss rate" in done.stdout
    assert "simulated" in done.stdout
    page = report.read_text()
    assert (page.count("data:image/svg+xml"), "&lt;b&gt;$crack$" in page, "http" in page) == (4, True, False)

    tapstone("train", tmp_path / "set/manifest.csv", "-o", tmp_path / "model.json", "--recipe", "paper")
    assert json.loads((tmp_path / "model.json").read_text())["simulated"]


def test_tune_writes_a_new_model_and_bad_input_loses_nothing(tmp_path, toy_model, toy_manifest):
    done = tapstone("model", "tune", toy_model, "-o", tmp_path / "strict.json", "--false-reject-rate", 0.5)
    assert "of 32 sound and 0 of 32 defective" in done.stdout
    assert "0.01" in tapstone("model", "tune", toy_model, "-o", tmp_path / "x", "--miss-rate", 1, succeeds=False).stderr
    assert "would be lost" in tapstone("train", toy_manifest, "-o", toy_manifest, succeeds=False).stderr
    assert "No such file" in tapstone("train", tmp_path / "absent.csv", "-o", tmp_path / "x", succeeds=False).stderr
