"""Runs `whirl serve` up to where it would wait for requests, and gives a client of its application."""

import json
from unittest import mock

from click.testing import CliRunner
from starlette.testclient import TestClient

from whirl.shell.cli import main

ORIGIN = "http://127.0.0.1:8000"
TOKEN = "a-token-for-the-tests"
FIRMS = """id,name,city,founded
S1,Hollin Rise Bakery,Whitby,1987-03-04
S2,Wrenna Flour Mills,York,1921-11-30
S3,Quayside Fisheries,Hull,2004-06-17
S4,Alder Capital Fund II,Leeds,2015-01-09
S5,Tarn Dairy,Kendal,1966-08-21
S6,Tarn Dairy,Penrith,1999-12-02
S/7 ü,Müllerhof Ovens GmbH,Ulm,
S8,<script>alert(1)</script> & Sons,"<img src=x onerror=""alert(2)"">",
S9,,Ripon,1950-05-05
"""


def command(*arguments, token=None):
    """The result, and the application if it got that far."""
    with mock.patch("whirl.service.server.run") as run:
        result = CliRunner(env={"WHIRL_TOKEN": token}).invoke(
            main, ["serve", "--port", "0", *map(str, arguments)], catch_exceptions=False
        )
    return result, run.call_args and run.call_args[0][0]


def served(*arguments, token=None):
    result, app = command(*arguments, token=token)
    assert result.exit_code == 0, result.output
    return TestClient(app, ORIGIN)


def answer(response):
    assert response.status_code == 200, response.text
    return response.json()


def candidates(client, query=None, **more):
    query = more if query is None else {"query": query, **more}
    return answer(client.post("/reconcile", data={"queries": json.dumps({"q0": query})}))["q0"]["result"]


def matched(client, query=None, **properties):
    """The id of the match, or None."""
    found = candidates(client, query, properties=[{"pid": pid, "v": v} for pid, v in properties.items()])
    assert not any(each["match"] for each in found[1:])
    return found[0]["id"] if found and found[0]["match"] else None


def extended(client, ids, *columns):
    query = {"ids": ids, "properties": [{"id": column} for column in columns]}
    return answer(client.post("/reconcile", data={"extend": json.dumps(query)}))
