"""Firefox has a storage for each file. Playwright needs its own build, so this speaks WebDriver BiDi."""

import json
import os
import re
import subprocess

import pytest
from websockets.sync.client import connect

from tests.reports.conftest import program_named
from tests.reports.samples import GROUP, sample_report
from whirl.reports.matching import write_matching_report

PREFERENCES = {
    # As people have it. Under remote control, all files would share one storage.
    "security.fileuri.strict_origin_policy": True,
    "browser.download.folderList": 2,
    # It stays offline.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@pytest.fixture
def firefox(tmp_path):
    """It gives a function that sends a command, and waits for the result."""
    program, profile = program_named("firefox", "firefox-esr"), tmp_path / "profile"
    profile.mkdir()
    preferences = PREFERENCES | {"browser.download.dir": str(tmp_path)}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    environment = os.environ | {"HOME": str(tmp_path), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, open_timeout=120, ping_interval=None) as socket:

                def send(method, **params):
                    socket.send(json.dumps({"id": 1, "method": method, "params": params}))
                    reply = json.loads(socket.recv(120))
                    assert reply["type"] == "success", reply
                    return reply["result"]

                send("session.new", capabilities={})
                yield send
        finally:
            process.terminate()


def test_answers_outlast_their_tab_and_their_report(firefox, tmp_path):
    path = tmp_path / "report.html"

    def opened(report):
        write_matching_report(report, path)
        tab = firefox("browsingContext.create", type="tab")["context"]
        firefox("browsingContext.navigate", context=tab, url=path.as_uri(), wait="complete")
        return tab

    def evaluate(script):
        reply = firefox("script.evaluate", expression=script, target={"context": tab}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def press(keys):
        actions = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        firefox(
            "input.performActions", context=tab, actions=[{"type": "key", "id": "keys", "actions": actions}]
        )

    tab = opened(sample_report(answers=()))
    press("jyn")
    evaluate("document.querySelector('.actions button:last-child').click()")
    evaluate(f"""localStorage.setItem("whirl-answers-{"5e" * 32}", '[["C5", "C6", "no"]]')""")
    firefox("browsingContext.close", context=tab)

    tab = opened(sample_report(threshold=0.8))
    count, status = 2 + len(GROUP[1:]), "document.getElementById('answered').textContent"
    assert evaluate(status) == f"{count + 1} answers, {count} not downloaded, 1 more from another report"
    press("d")
    assert evaluate(status) == f"{count + 1} answers, 1 more from another report"
    saved = tmp_path / "answers.csv"
    for _ in range(600):
        if saved.exists() and saved.stat().st_size:
            break
        evaluate("new Promise((done) => setTimeout(done, 100))")
    lines = saved.read_text("utf-8-sig").splitlines()
    assert lines[1:4] == ['"C22","C23","no"', '"C1","C2","yes"', '"C3","C4","no"'] and len(lines) == count + 2
