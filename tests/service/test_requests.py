"""Who is answered, and what bad input gets."""

import json

import pytest

from tests.service.serving import ORIGIN, TOKEN, answer, command, served


def refusal(response):
    content = response.json()
    assert content["status"] == "error"
    return response.status_code, f"{content['message']}; {content['hint']}"


def with_property(value, pid="city"):
    return {"q": {"query": "a", "properties": [{"pid": pid, "v": value}]}}


@pytest.mark.parametrize(
    ("field", "value", "status", "message"),
    [
        ("queries", "{", 400, "not JSON"),
        ("queries", "[" * 100_000, 400, "nested too deeply"),
        ("queries", '{"q": {"query": "\\ud800"}}', 400, "not UTF-8"),
        ("queries", [], 400, "must be an object"),
        ("queries", {"q": "Acme"}, 400, "a query must be an object"),
        ("queries", {"q": {"limit": 3}}, 400, "`query` or `properties`"),
        ("queries", {"q": {"query": ["a"]}}, 400, "must not be an array"),
        *(("queries", {"q": {"query": "a", "limit": bad}}, 400, "`limit`") for bad in (0, "3", 1.5, 1e999)),
        ("queries", {"q": {"properties": {"city": "York"}}}, 400, "must be an array"),
        ("queries", {"q": {"properties": [{"pid": "city"}]}}, 400, "`v`"),
        ("queries", with_property("York", 3), 400, "`pid`"),
        ("queries", with_property("York", "ctiy"), 400, "did you mean `city`"),
        ("queries", with_property({"label": "York"}), 400, "`name` or `id`"),
        ("queries", with_property([["York"]]), 400, "must not be an array"),
        ("queries", with_property(list(range(21))), 413, "20 combinations"),
        ("queries", {"q": {"query": "a" * 100_001}}, 413, "100,000 characters"),
        ("queries", {at: {"query": "a"} for at in range(101)}, 413, "100 queries"),
        ("extend", {"ids": "S1", "properties": []}, 400, "`ids`"),
        ("extend", {"ids": [1], "properties": []}, 400, "an id must be a string"),
        ("extend", {"ids": ["S1"], "properties": ["city"]}, 400, "a property must be"),
        ("extend", {"ids": ["S1"], "properties": [{"id": "colour"}]}, 400, "no column `colour`"),
        ("extend", {"ids": ["S1"] * 1001, "properties": []}, 413, "1,000 ids"),
        ("query", "Acme", 400, "no field `queries`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_form_gets_a_message(firms, field, value, status, message):
    found = refusal(
        firms.post("/reconcile", data={field: value if type(value) is str else json.dumps(value)})
    )
    assert found[0] == status and message in found[1]


@pytest.mark.parametrize(
    ("line", "body", "status", "message"),
    [
        ("POST /match", b"", 400, "not JSON"),
        ("POST /match", b'{"name": "\xff"}', 400, "not UTF-8"),
        ("POST /match", b'["Acme"]', 400, "a record must be an object"),
        ("POST /match", b'{"nmae": "Acme"}', 400, "did you mean `name`"),
        ("POST /match", json.dumps([{}] * 101), 413, "100 records"),
        ("POST /match", b" " * (2**20 + 1), 413, "1,048,576 bytes"),
        ("POST /match", [b" " * 2**20, b"{}"], 413, "1,048,576 bytes"),
        ("POST /match?limit=-1", b"{}", 400, "`limit`"),
        ("POST /reconcile", b"queries=%FF", 400, "not UTF-8"),
        ("GET /suggest/entity?prefix=a&cursor=x", None, 400, "`cursor`"),
        ("GET /preview", None, 400, "`id`"),
        ("GET /entities/S0", None, 404, 'no entity "S0"'),
        ("GET /match", None, 405, "POST /match"),
        ("DELETE /entities/S1", None, 405, "not allowed"),
        ("GET /other", None, 404, "/reconcile"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_message(firms, line, body, status, message):
    found = refusal(firms.request(*line.split(), content=iter(body) if type(body) is list else body))
    assert found[0] == status and message in found[1]


def test_odd_values_are_looked_up(firms):
    values = ["", " ", "\0", "\n", "🙂" * 5000, "a " * 5000, "-", 10**40, 1e300, None, False]
    results = answer(firms.post("/match", json=[dict.fromkeys(["name", "founded"], one) for one in values]))
    assert len(results) == len(values)
    assert not any(each["match"] for own in results for each in own["candidates"])


def test_a_fault_is_logged_without_its_message(firms, monkeypatch, capsys):
    monkeypatch.setattr("whirl.service.entities.candidates_of", lambda _, batch: float(str(batch)))
    assert refusal(firms.post("/match", json={"name": "Private Person"}))[0] == 500
    assert "ValueError" in (log := capsys.readouterr().err) and "Private" not in log


def test_only_loopback_hosts_and_origins_are_answered(firms):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert answer(firms.get("/reconcile", headers={"Host": host}))["view"]["url"].startswith(
            f"http://{host}/"
        )
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:8000"):
        assert refusal(firms.get("/reconcile", headers={"Host": host}))[0] == 403
    for origin in ("https://example.org", "http://localhost.example.org", "null"):
        response = firms.get("/entities/S1", headers={"Origin": origin})
        assert refusal(response)[0] == 403 and "access-control-allow-origin" not in response.headers
    for path in ("/reconcile", "/suggest/type", "/entities/S0"):
        headers = firms.get(path, headers={"Origin": "http://127.0.0.1:3333"}).headers
        assert headers["access-control-allow-origin"] == "http://127.0.0.1:3333"
        assert headers["cache-control"] == "no-store"
    assert answer(firms.get("/reconcile?callback=steal"))["name"] == "firms"


def test_a_token_goes_in_the_path_or_in_a_header(firms_file):
    client = served(firms_file, "--allow-origin", "https://Example.org/", token=TOKEN)
    for path, given in (("/reconcile", ""), (f"/{TOKEN}x/reconcile", ""), ("/ü", f"Bearer {TOKEN[:-1]}")):
        assert refusal(client.get(path, headers={"Authorization": given}))[0] == 401
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Host": "data.example.org",
        "Origin": "https://example.org",
    }
    response = client.get("/reconcile", headers=headers)
    assert response.headers["access-control-allow-origin"] == "https://example.org"
    assert TOKEN not in response.text and answer(response)
    manifest = answer(client.get(f"/{TOKEN}/reconcile"))
    assert manifest["suggest"]["entity"]["service_url"] == f"{ORIGIN}/{TOKEN}"
    assert TOKEN not in manifest["identifierSpace"]
    assert "Whitby" in client.get(manifest["preview"]["url"].replace("{{id}}", "S1")).text
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    for origin, status in (("https://example.org", 200), ("https://example.com", 400)):
        assert client.options("/match", headers=asks | {"Origin": origin}).status_code == status


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        (["--host", "0.0.0.0"], None, "needs a token"),
        (["--host", ""], "", "needs a token"),
        ([], "my-secret", "too short"),
        (["--allow-origin", "*"], None, "write one site"),
    ],
)
def test_unsafe_options_are_refused_before_it_listens(firms_file, monkeypatch, arguments, token, message):
    monkeypatch.delattr("whirl.service.server.listen")
    result, _ = command(firms_file, *arguments, token=token)
    assert result.exit_code == 2 and message in result.output and "my-secret" not in result.output
