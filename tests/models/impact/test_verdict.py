"""What may pass, through a trained model."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cli.model import describe
from edge.protocol.pass_rules import unfit_to_pass
from edge.releases.release import contents_for, proven_grader
from models.documents import content_name, encode_document
from models.errors import InputError
from models.impact.grader import Grader
from models.impact.model import Training
from models.impact.reasons import Reason, recorded_fault
from models.impact.verdict import judge
from tests.support import toy


def hits_of(label, seed=0, speed=1.0, count=3, **options):
    rng = np.random.default_rng(1000 + seed)
    tones = toy.block(label, rng, speed)
    return [toy.strike(tones, rng, **options) for _ in range(count)]


def test_new_blocks_are_graded_rightly(grader):
    for label, verdict in {"sound": "pass", "crack": "reject", "hole": "reject"}.items():
        judgements = [grader.grade(hits_of(label, seed)) for seed in range(20)]
        assert {each.label for each in judgements} == {label}
        assert sum(each.verdict == verdict for each in judgements) >= 18
        assert all(sum(each.posterior.values()) == pytest.approx(1) for each in judgements)


@pytest.mark.parametrize("speed", [0.7, 0.94, 1.06, 1.4])
def test_a_block_that_is_softer_or_stiffer_than_any_known_is_reviewed(grader, speed):
    assert grader.grade(hits_of("sound", speed=speed)).verdict == "review"


def test_the_wave_speed_is_reported(grader):
    slow, fast = (grader.grade(hits_of("sound", speed=speed)).wave_speed_ratio for speed in (0.95, 1.05))
    assert fast / slow == pytest.approx(1.05 / 0.95, abs=0.003)


def test_a_defect_that_was_never_trained_on_does_not_pass(grader):
    assert "pass" not in {grader.grade(hits_of("vein", seed)).verdict for seed in range(30)}


@pytest.mark.parametrize("order", [[0, 2, 1, 3], [0, 1, 3, 2], [0, 3, 2, 1], [1, 0, 2, 3]])
def test_swapped_cables_do_not_pass(grader, order):
    assert grader.grade([replace(hit, samples=hit.samples[order]) for hit in hits_of("sound")]).verdict != "pass"


@pytest.mark.parametrize("other", [{"label": "crack"}, {"label": "sound", "speed": 1.015}])
def test_hits_from_different_blocks_are_reviewed(grader, other):
    judgement = grader.grade(hits_of("sound", count=5) + hits_of(**other, count=1))
    assert (judgement.verdict, "different blocks" in judgement.reason) == ("review", True)


@pytest.mark.parametrize(
    ("doubt", "verdicts"),
    [
        ("no_verdict", ["ungraded", "ungraded"]),
        ("distrust", ["review", "review"]),
        ("no_pass", ["review", "reject"]),
        ("no_reject", ["pass", "review"]),
    ],
)
def test_each_doubt_bars_its_own_verdicts_and_gives_its_reason(grader, doubt, verdicts):
    for label, verdict in zip(("sound", "crack"), verdicts, strict=True):
        evidence, classified = grader.score(hits_of(label))
        judgement = judge(grader.model, replace(evidence, **{doubt: Reason("odd", "it is odd")}), classified)
        assert (judgement.verdict, judgement.reason_code == "odd") == (verdict, verdict in ("review", "ungraded"))


def test_a_model_that_has_seen_no_block_is_shown_and_released_and_withholds_a_live_pass(grader, capsys):
    starter = Grader(encode_document(msgspec.structs.replace(grader.model, training=Training(), simulated=True)))
    describe(starter)
    assert "starter model" in capsys.readouterr().out
    assert proven_grader(contents_for(starter, 1)).name == starter.name
    assert "rang sound" in starter.grade(hits_of("sound")).doubted(unfit_to_pass(starter.model, "live")).reason


def test_repeating_a_hit_adds_no_certainty(grader):
    hit = toy.hit("hole")
    assert grader.judge([hit] * 20).posterior == pytest.approx(grader.judge([hit]).posterior, rel=1e-3)


@given(st.integers(0, 1000), st.sampled_from(["noise", "zeros", "nan", "huge", "reversed"]))
def test_rubbish_never_passes(grader, seed, kind):
    hit = toy.hit(seed=seed)
    samples = {
        "noise": np.random.default_rng(seed).normal(0, 0.1, hit.samples.shape),
        "zeros": hit.samples * 0,
        "nan": hit.samples * np.nan,
        "huge": hit.samples * 1e30,
        "reversed": hit.samples[:, ::-1],
    }[kind]
    judgement = grader.grade([replace(hit, samples=samples.astype(np.float32))])
    assert (judgement.verdict, judgement.label, judgement.posterior) == ("ungraded", None, None)


def test_another_rate_is_graded_only_if_it_covers_the_band(grader):
    own, faster = (grader.grade(hits_of("crack", rate_hz=rate_hz)) for rate_hz in (48_000, 100_000))
    assert (faster.label, faster.wave_speed_ratio) == ("crack", pytest.approx(own.wave_speed_ratio, abs=0.002))
    narrow = replace(toy.hit(), timing_error_s=2e-5)
    assert "narrow band" in grader.grade([narrow]).reason
    assert "narrow band" in grader.grade([replace(toy.hit(), sample_rate_hz=12_000)]).reason


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda hit: replace(hit, samples=hit.samples[:3]), "wrong channels"),
        (lambda hit: replace(hit, hammer_channel=2), "wrong channels"),
        (lambda hit: replace(hit, samples=hit.samples[:, :220]), "too short"),
        (lambda hit: replace(hit, recorder_fault=recorded_fault("lost samples")), "lost samples"),
    ],
)
def test_a_hit_that_does_not_fit_the_model_is_refused(grader, change, reason):
    assert reason in grader.grade([change(toy.hit())]).reason


def test_a_model_keeps_its_name_however_it_is_saved(grader):
    tree = msgspec.json.decode(grader.text)
    assert content_name(msgspec.json.encode(dict(reversed(tree.items())))) == grader.name
    assert content_name(encode_document(msgspec.structs.replace(grader.model, simulated=True))) != grader.name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 5}, "Upgrade Tapstone"),
        ({"format": "tapstone assay model"}, "is a tapstone assay model"),
        ({"recipe": {"kind": "auto"}}, "missing required field"),
        ({"training": {}}, "must be marked `simulated`"),
        ({"version": 2}, "not a whole"),
        ({"channels": 5}, "4 sensors"),
        ({"classifier": {"pca_mean": {"shape": [1], "float32": "AADAfw=="}}}, "NaN"),
        ({"version": 1}, "not a whole"),
    ],
)
def test_a_spoilt_model_is_refused(grader, change, message):
    with pytest.raises(InputError, match=message):
        Grader(msgspec.json.encode(msgspec.json.decode(grader.text) | change))
