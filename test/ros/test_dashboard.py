"""The page in a real browser, against the real nodes."""

import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.bags import by_topic, rerecord, without_trace
from support.browser import expect, open_page
from support.ros import bo_tuner
from support.stand_ins import JOINT_STUDY, Joint

MARKUP = "<script>alert(1)</script>"
WALK = {
    "parameters": {"speed_gain": {"min": 0.0, "max": 1.0}},
    "baseline": {"speed_gain": 0.1},
    "optimizer": {"strategy": "random", "trials": 2},
    "robot": {"model": "atrias"},
    "trial": {"reset": "operator", "speed": 0.4, "duration": 3},
}


def address_of(lab, run):
    return lab.until(lambda: re.search(r"http://\S+", run.log))[0]


def start(lab, page, trial_id, press=lambda page: page.click("#start")):
    """The page's node may still be discovering the manager. A start comes late only if the machine stalls."""
    expect(page.locator("#awaiting")).to_have_text(f"Reset the robot, then start trial {trial_id}.")

    def answer():
        with page.expect_response(re.compile("/command")) as response:
            press(page)
        reason = response.value.json()["reason"]
        return "is not there" not in reason and reason

    def press_once():
        assert lab.until(answer, 15) == f"start: trial {trial_id}"

    lab.despite_stalls(press_once)


def post_from_another_site(page, url, folder):
    """By a form, which no browser holds back, and with the token."""
    (folder / "site.html").write_text(f'<form method="post" action="{url}"><button>Go</button></form>')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/site.html")
        site.shutdown()
    with page.expect_response(url) as answer:
        page.click("button")
    page.wait_for_url(url)
    return answer.value


def test_an_operator_starts_stops_discards_reloads_and_finishes_a_study(lab):
    run, out = lab.run(lab.write_study(WALK), "--domain", lab.domain), lab.folder / "out"
    address = address_of(lab, run)
    with open_page() as page:
        assert page.goto(address.partition("?")[0]).status == 403
        assert post_from_another_site(page, address.replace("?", "command?"), lab.folder).status == 403
        page.goto(address)
        expect(page.locator("#parameters")).to_have_text("speed_gain0.1")
        expect(page.locator("#figure polyline")).to_have_count(5)

        start(lab, page, 1)
        lab.until(lambda: lab.status.seconds > 0)
        run.nodes()["simulator"].suspend()  # so that the trial cannot end first
        expect(page.locator("#state")).to_contain_text("Running")
        expect(page.locator("#plots select").first).to_have_value("speed")
        page.keyboard.press("Space")
        assert lab.await_end(1).reason == "stopped by the operator"
        run.nodes()["simulator"].resume()
        expect(page.locator("#trial-1 .badge")).to_have_text("fell")

        expect(page.locator("#start")).to_contain_text("trial 2")
        expect(page.locator("#discard")).to_contain_text("trial 1")
        page.click("#discard")
        expect(page.locator("#trial-1 .badge")).to_have_text("void")
        page.reload()
        expect(page.locator("#trial-1 .badge")).to_have_text("void")
        expect(page.locator("#signals-title")).to_contain_text("trial 1")
        assert "torch" not in "".join(region.path for region in run.nodes()["dashboard"].memory_maps())

        start(lab, page, 2, lambda page: page.keyboard.press("s"))
        start(lab, page, 3)
        assert run.wait() == 0
        expect(page.locator("#state")).to_have_text("Finished")
        expect(page.locator("#progress")).to_contain_text("2 of 2 trials")

    live = [trial.as_dict() for trial in lab.trials]
    assert [trial["state"] for trial in live] == ["void", "done", "done"]
    assert json.loads(bo_tuner("replay", out, "--format", "json").stdout) == live
    raw = json.loads(
        bo_tuner("replay", rerecord(out, lab.folder / "raw", keep=without_trace), "--format", "json").stdout
    )
    assert [trial["cost"] for trial in raw] == pytest.approx([trial["cost"] for trial in live], abs=1e-9)
    token = address.partition("=")[2].encode()
    assert not any(token in message.data for messages in by_topic(out).values() for message in messages)
    assert not any(token in file.read_bytes() for file in out.rglob("*") if file.is_file())


def test_a_phone_gives_costs_and_notes_for_a_users_robot_and_shows_a_lost_connection(lab):
    joint = lab.add(Joint(lab.context))
    trial = JOINT_STUDY["trial"] | {"cost": "external", "duration": 0.3, "silence": 20, "timeout": 20}
    run = lab.run(lab.write_study(JOINT_STUDY | {"name": MARKUP, "trial": trial}))
    with open_page(390, 800) as page:
        page.goto(address_of(lab, run))
        expect(page.locator("h1")).to_have_text(MARKUP)
        start(lab, page, 1)
        expect(page.locator("#state")).to_have_text("awaiting a cost")
        page.keyboard.type("0.25\n")
        assert lab.await_end(1).cost == 0.25

        expect(page.locator("#start")).to_contain_text("trial 2")
        note = f"=sd kf {MARKUP}"  # with the keys that start, discard, stop and skip
        page.locator("#trial-1 .note").press_sequentially(note + "\n")
        lab.until(lambda: lab.trials[0].note == note)
        page.reload()
        expect(page.locator("#trial-1 .note")).to_have_value(note)
        assert ([trial.state for trial in lab.trials], joint.starts) == (["done", "open"], 1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        expect(page.locator("#stop")).to_be_in_viewport()

        for node, alarm in (("dashboard", "Connection lost"), ("trial_manager", "The trial manager is silent")):
            run.nodes()[node].suspend()
            expect(page.locator("#state")).to_have_text(alarm)
            expect(page.locator("#start")).to_be_disabled()
            expect(page.locator("#stop")).to_be_enabled()
            run.nodes()[node].resume()
            expect(page.locator("#start")).to_be_enabled()
    assert json.loads(bo_tuner("replay", lab.folder / "out", "--format", "json").stdout) == [lab.trials[0].as_dict()]
