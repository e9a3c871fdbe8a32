import pytest

from mcs_locust.transport import clock


@pytest.mark.parametrize(
    ("seconds_later", "date"),
    [
        (0.0, "2029-12-31T23:59:59.000Z"),
        (0.0625, "2029-12-31T23:59:59.062Z"),
        (0.9999, "2029-12-31T23:59:59.999Z"),
        (1.5, "2030-01-01T00:00:00.500Z"),
    ],
)
def test_a_date_is_in_utc_and_cut_to_milliseconds(seconds_later, date, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 100.0)
    assert clock.WallClock(epoch=1_893_455_999.0).iso(100.0 + seconds_later) == date
