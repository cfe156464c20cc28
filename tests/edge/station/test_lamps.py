import pytest

from edge.station.lamps import Signals

SECOND = 10**9


def lit(signals, now_s, faulty=False):
    return signals.lit(int(now_s * SECOND), False, faulty) - {"heartbeat", "buzzer"}


@pytest.fixture
def passed():
    signals = Signals(pass_pulse_s=2)
    signals.disturb(10 * SECOND)
    signals.verdict("pass", 10 * SECOND, int(10.1 * SECOND))
    return signals


def test_a_pass_is_a_timed_pulse_beside_a_heartbeat(passed):
    assert [lit(passed, at) for at in (10.2, 12.0, 12.2)] == [{"pass"}, {"pass"}, set()]
    assert ["heartbeat" in passed.lit(at * SECOND // 2, False, False) for at in (40, 41, 42)] == [False, True, False]


def test_a_blow_or_scan_clears_it_even_one_that_came_before_the_verdict(passed):
    passed.disturb(int(10.05 * SECOND))
    assert passed.lit(int(10.2 * SECOND), False, False) == set()


def test_a_fault_clears_it_for_good(passed):
    assert lit(passed, 10.2, faulty=True) == {"fault"}
    assert lit(passed, 10.3) == set()


def test_a_late_pass_never_shows_but_a_late_reject_stays():
    signals = Signals(2)
    signals.verdict("pass", 0, 5 * SECOND)
    assert lit(signals, 5) == set()
    signals.verdict("reject", 0, 5 * SECOND)
    assert lit(signals, 500) == {"reject"}


def test_a_refused_hit_beeps_twice():
    signals = Signals(2)
    signals.hit("refused", 0, 0)
    assert ["buzzer" in signals.lit(at * 10**6, True, False) for at in (50, 150, 250, 350, 450)] == [1, 0, 1, 0, 0]
    assert lit(signals, 9) == {"hit_again"}
