"""Locust's statistics."""

from collections.abc import Callable

import gevent
from locust.stats import RequestStats, StatsCSVFileWriter, StatsEntry


def keep_out_of_total(stats: RequestStats, is_side_row: Callable[[str, str], bool]) -> None:
    """Every request feeds Aggregated, where quick HTTP calls would drown the turns. There is no switch."""
    log_request, log_error = stats.log_request, stats.log_error

    def log_request_apart(method: str, name: str, response_time: int, content_length: int) -> None:
        if is_side_row(method, name):
            stats.get(name, method).log(response_time, content_length)
        else:
            log_request(method, name, response_time, content_length)

    def log_error_apart(method: str, name: str, error: Exception | str | None) -> None:
        total = stats.total
        if is_side_row(method, name):
            stats.total = StatsEntry(stats, "", "")
        try:
            log_error(method, name, error)
        finally:
            stats.total = total

    vars(stats).update(log_request=log_request_apart, log_error=log_error_apart)


def survive_resets(stats: RequestStats) -> Callable[[], RequestStats]:
    """`--reset-stats` fires no event. The returned function gives the whole test's rows, resets or not."""
    reset_all, clear_all, before = stats.reset_all, stats.clear_all, RequestStats()

    def whole_test() -> RequestStats:
        if not before.entries:
            return stats  # A copy takes time in proportion to the length of the test.
        both = RequestStats()
        for entry in (*before.entries.values(), *stats.entries.values()):
            both.get(entry.name, entry.method).extend(entry)
        return both

    def reset() -> None:
        for entry in stats.entries.values():
            before.get(entry.name, entry.method).extend(entry)
        reset_all()

    def clear() -> None:
        before.clear_all()
        clear_all()

    vars(stats).update(reset_all=reset, clear_all=clear)
    return whole_test


def take_rates_over(stats: RequestStats, seconds: float, ended_at: float) -> None:
    """Locust divides by the time until the last request ended, which would add the drain to the load."""
    if stats.total.last_request_timestamp:
        stats.total.start_time = max(stats.total.start_time, ended_at - seconds)
        stats.total.last_request_timestamp = max(ended_at, stats.total.start_time)


def end_csv_writer_with_its_files() -> None:
    """With `--processes`, Locust lingers after it has closed them, and its writer would wake and crash."""
    close_files = StatsCSVFileWriter.close_files

    def end_writer(*_: object) -> None:
        raise gevent.GreenletExit

    def close_for_good(self: StatsCSVFileWriter) -> None:
        close_files(self)
        vars(self)["_write_data_rows"] = end_writer

    StatsCSVFileWriter.close_files = close_for_good  # type: ignore[method-assign]
