"""What each patch assumes of Locust, and what it changes. A failure here means that Locust has changed."""

import csv
import inspect
from argparse import Namespace
from unittest.mock import Mock

import gevent
import locust.main
import pytest
from locust import LoadTestShape, User, argument_parser, constant, runners, task
from locust.env import Environment
from locust.stats import RequestStats, StatsCSVFileWriter

from mcs_locust.patches import locust_runner, locust_statistics, locust_web
from tests.support.runs import free_port, wait_until


class Idle(User):
    wait_time = constant(600)

    @task
    def rest(self):
        pass


@pytest.fixture
def runner():
    runner = Environment(user_classes=[Idle]).create_local_runner()
    yield runner
    runner.greenlet.kill()


def started(runner, users=2):
    runner.start(users, 100)
    wait_until(lambda: runner.user_count == users, "the users")


def test_a_shape_calls_the_replaced_start_and_can_be_ended(runner):
    class Shape(LoadTestShape):
        def tick(self):
            return 1, 1

    callers = []
    locust_runner.replace_method(
        runner, "start", lambda **_: callers.append(locust_runner.is_called_by_shape(runner))
    )
    runner.environment.shape_class = Shape()
    runner.start_shape()
    wait_until(lambda: callers, "the shape")
    shape = runner.shape_greenlet
    runner.start()
    locust_runner.end_shape(runner)
    assert (callers, shape.dead, runner.shape_greenlet) == ([True, False], True, None)


def test_users_stop_before_the_test_and_their_number_is_kept(runner):
    runner.environment.events.test_stop.add_listener(on_stop := Mock())
    started(runner)
    locust_runner.stop_all_users(runner)
    assert (runner.user_count, on_stop.called) == (0, False)
    locust_runner.stop_drained_test(runner, runner.stop)
    assert (runner.final_user_classes_count, runner.state, on_stop.called) == ({"Idle": 2}, "stopped", True)


def test_a_released_user_counts_as_gone_and_lives_on(runner):
    started(runner, 1)
    [greenlet] = runner.user_greenlets
    locust_runner.release_user(greenlet.args[0])
    assert (runner.user_count, greenlet.dead) == (0, False)
    greenlet.kill()


def test_a_master_lists_hears_and_dismisses_a_worker():
    port = free_port()
    master = Environment(user_classes=[Idle]).create_master_runner("127.0.0.1", port)
    worker = Environment(user_classes=[Idle]).create_worker_runner("127.0.0.1", port)
    try:
        assert locust_runner.connected_workers(master) == {worker.client_id: "0"}
        heard = []
        master.environment.events.worker_report.add_listener(lambda data, **_: heard.append(data.get("ours")))
        marks = [1]
        worker.environment.events.report_to_master.add_listener(lambda data, **_: data.update(ours=marks[0]))
        locust_runner.send_statistics_now(worker)
        marks[0] = 2
        wait_until(lambda: 1 in heard, "the report")
        locust_runner.quit_worker(master, worker.client_id)
        wait_until(lambda: not worker.greenlet, "the worker's end")
    finally:
        gevent.killall([*master.greenlet, *worker.greenlet])
        master.server.close(linger=0)
        worker.client.close(linger=0)
    assert runners.WORKER_REPORT_INTERVAL > 1


def test_locusts_main_still_says_and_does_what_we_count_on():
    source = inspect.getsource(locust.main.main)
    assert "No run time limit" in source
    assert "except KeyboardInterrupt" in source


def test_a_side_row_stays_out_of_the_total():
    stats = RequestStats()
    locust_statistics.keep_out_of_total(stats, lambda _, name: name == "side")
    for name in ("side", "turn"):
        stats.log_request("agent", name, 5, 0)
        stats.log_error("agent", name, "broken")
    assert (stats.total.num_requests, stats.total.num_failures) == (1, 1)
    assert (stats.get("side", "agent").num_requests, stats.get("side", "agent").num_failures) == (1, 1)


def test_rates_are_taken_over_the_given_period():
    stats = RequestStats()
    for _ in range(10):
        stats.log_request("agent", "turn", 5, 0)
    locust_statistics.take_rates_over(stats, 5, stats.total.start_time + 100)
    assert stats.get("turn", "agent").total_rps == pytest.approx(2)


def test_the_csv_writer_ends_when_its_files_are_closed(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(StatsCSVFileWriter, "close_files", StatsCSVFileWriter.close_files)
    monkeypatch.setattr("locust.stats.CSV_STATS_INTERVAL_SEC", 0.01)
    locust_statistics.end_csv_writer_with_its_files()
    writer = StatsCSVFileWriter(runner.environment, [0.5], str(tmp_path / "run"))
    writing = gevent.spawn(writer.stats_writer)
    gevent.sleep(0.02)
    writer.close_files()
    assert isinstance(writing.get(timeout=30), gevent.GreenletExit)
    assert next(csv.reader((tmp_path / "run_stats.csv").read_text().splitlines()))[:2] == ["Type", "Name"]


@pytest.fixture
def web_ui(runner, monkeypatch):
    monkeypatch.setattr("sys.argv", ["locust"])
    runner.environment.parsed_options = Namespace(**argument_parser.default_args_dict())
    return runner.environment.create_web_ui("127.0.0.1", free_port(), delayed_start=True)


def test_the_form_passes_on_only_the_chosen_fields(web_ui, runner):
    locust_web.intercept_form(web_ui, lambda pass_on: pass_on({"user_count", "spawn_rate"}))
    web_ui.app.test_client().post(
        "/swarm", data={"user_count": 1, "spawn_rate": 9, "host": "http://127.0.0.1"}
    )
    wait_until(lambda: runner.user_count == 1, "the user")
    assert not runner.environment.host
    runner.stop()


def test_the_page_and_the_statistics_can_be_amended(web_ui, runner):
    locust_web.amend_page(web_ui, lambda page: page.update(state="our-state"))
    locust_web.amend_statistics(web_ui, lambda report: report | {"ours": 1}, must_be_fresh=lambda: True)
    locust_web.add_to_page(web_ui, "<p>ours</p>")
    client = web_ui.app.test_client()
    page = client.get("/").text
    assert "our-state" in page
    assert "<p>ours</p></body>" in page
    assert client.get("/stats/requests").json["ours"] == 1
    runner.update_state("spawning")
    assert client.get("/stats/requests").json["state"] == "spawning"


@pytest.mark.parametrize(("host", "allowed"), [("127.0.0.1:8089", True), ("other.invalid", False)])
def test_only_allowed_hosts_count(web_ui, host, allowed):
    with web_ui.app.test_request_context(headers={"Host": host}):
        assert locust_web.is_allowed_host(web_ui) is allowed


def test_a_server_that_is_still_starting_can_be_stopped(web_ui):
    web_ui.start()
    locust_web.stop_server(web_ui)
    assert not web_ui.server.started


def test_an_option_of_a_group_can_be_kept_out_of_the_form():
    parser = argument_parser.get_empty_argument_parser()
    group = parser.add_argument_group("ours")
    for name in ("shown", "hidden"):
        locust_web.show_in_form(group.add_argument(f"--{name}"), name == "shown")
    assert {"shown", "hidden"} & parser.args_included_in_web_ui.keys() == {"shown"}


def test_the_whole_test_keeps_the_requests_from_before_each_reset():
    whole_test = locust_statistics.survive_resets(stats := RequestStats())
    counts = []
    for change in (lambda: None, stats.reset_all, stats.reset_all, stats.clear_all):
        stats.log_request("agent", "call", 10, 0)
        change()
        counts.append(whole_test().get("call", "agent").num_requests)
    assert counts == [1, 2, 3, 0]
