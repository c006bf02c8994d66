"""The rules of the Reconciliation Service API 0.2, reached as a client would: through the manifest."""

import json
from html.parser import HTMLParser
from urllib.parse import quote, urlsplit

import pytest

from tests.service.serving import answer, candidates, extended, matched


def url_of(service):
    return service["service_url"] + service["service_path"]


def is_named(item):
    return all(isinstance(item[field], str) and item[field] for field in ("id", "name"))


@pytest.fixture
def manifest(firms):
    return answer(firms.get("/reconcile"))


def test_the_manifest_has_what_the_specification_requires(manifest):
    assert "0.2" in manifest["versions"] and manifest["name"] == "firms" and manifest["batchSize"] == 100
    assert all(urlsplit(manifest[space]).scheme for space in ("identifierSpace", "schemaSpace"))
    assert [is_named(each) for each in manifest["defaultTypes"]] == [True]
    assert "{{id}}" in manifest["view"]["url"] and "{{id}}" in manifest["preview"]["url"]
    assert all(type(manifest["preview"][side]) is int for side in ("width", "height"))


def test_a_batch_gets_a_result_for_each_query_by_post_and_by_get(firms, manifest):
    batch = {
        "q0": {"query": "hollin rise bakry ltd", "type": "entity", "type_strict": "should"},
        "ü 1": {"query": "Tarn Dairy", "type": ["entity", "other"], "limit": 2.0},
        "none": {"query": "Zzyzx"},
        "blank": {"query": ""},
        "missing in a data frame": {"query": float("nan")},
        "a number": {"query": 1984},
    }
    form = {"queries": json.dumps(batch)}
    results = answer(firms.post("/reconcile", data=form))
    assert results == answer(firms.get("/reconcile", params=form)) and list(results) == list(batch)
    found = [own["result"] for own in results.values()]
    assert found[0][0]["id"] == "S1" and [each["id"] for each in found[1]] == ["S5", "S6"]
    assert found[2:] == [[]] * 4
    for own in found:
        assert [each["score"] for each in own] == sorted((each["score"] for each in own), reverse=True)
        for each in own:
            assert is_named(each) and each["type"] == manifest["defaultTypes"] and 0 < each["score"] <= 1
            assert type(each["match"]) is bool
            assert [(one["id"], type(one["value"])) for one in each["features"]] == [("name", float)]
    assert "Kendal" in found[1][0]["description"]
    assert answer(firms.post("/reconcile", data={"queries": "{}"})) == {}


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("Hollin Rise Bakery", "S1"),
        ("mullerhof ovens", "S/7 ü"),
        ("S2", "S2"),
        ("Tarn Dairy", None),
        ("Alder Capital Fund III", None),
        ("Wrenna Cotton Mills", None),
    ],
)
def test_a_match_is_likely_and_clearly_ahead(firms, name, id):
    assert candidates(firms, name) and matched(firms, name) == id


def test_a_limit_hides_no_rival(firms):
    assert [each["match"] for each in candidates(firms, "Tarn Dairy", limit=1)] == [False]


@pytest.mark.parametrize(
    "properties",
    [
        {"city": "Penrith"},
        {"City": {"id": "Q1", "name": "Penrith"}},
        {"city": {"id": "Penrith"}},
        {"city": ["Oban", 7, 1.5, True, {"id": "Q1", "name": "Penrith"}]},
        {"founded": "1999-12-02T00:00:00Z", "name": [], "city": "Penrith"},
    ],
)
def test_properties_of_every_form_tell_namesakes_apart(firms, properties):
    assert matched(firms, "Tarn Dairy", **properties) == "S6"


def test_a_query_may_have_only_properties_and_an_entity_always_has_a_name(firms):
    assert matched(firms, name="Wrenna Flour Mills") == "S2"
    [first, *_] = candidates(firms, properties=[{"pid": "city", "v": "Ripon"}])
    assert (first["id"], first["name"]) == ("S9", "S9")


def test_suggestions(firms, manifest):
    def suggested(kind, prefix, **more):
        url = url_of(manifest["suggest"][kind])
        found = answer(firms.get(url, params={"prefix": prefix, "spell": "always", **more}))["result"]
        assert all(map(is_named, found))
        return [each["id"] for each in found]

    assert suggested("entity", "t") == ["S5", "S6"] and suggested("entity", "t", cursor=1) == ["S6"]
    for prefix, id in (("MÜL", "S/7 ü"), ("S3", "S3"), ("flour", "S2"), ("Hollin Rise Bakery", "S1")):
        assert suggested("entity", prefix)[0] == id
    assert suggested("entity", "zzz") == suggested("property", "zzz") == suggested("type", "zzz") == []
    assert suggested("property", "Ci") == ["city"] and suggested("property", "", cursor=3) == ["founded"]
    assert suggested("type", "fir") == suggested("type", "entity") == ["entity"]


def test_data_extension(firms, manifest):
    url = url_of(manifest["extend"]["propose_properties"])
    proposal = answer(firms.get(url, params={"type": "entity", "limit": 2}))
    assert proposal == {
        "type": "entity",
        "limit": 2,
        "properties": [{"id": "id", "name": "id"}, {"id": "name", "name": "name"}],
    }
    found = extended(firms, ["S/7 ü", "S1", "unknown"], "city", "founded")
    assert found["meta"] == [{"id": "city", "name": "city"}, {"id": "founded", "name": "founded"}]
    assert found["rows"] == {
        "S/7 ü": {"city": [{"str": "Ulm"}], "founded": []},
        "S1": {"city": [{"str": "Whitby"}], "founded": [{"str": "1987-03-04"}]},
        "unknown": {"city": [], "founded": []},
    }
    by_get = firms.get("/reconcile", params={"extend": '{"ids": [], "properties": []}'})
    assert answer(by_get) == {"meta": [], "rows": {}}


def test_the_urls_of_an_entity_resolve_and_its_values_stay_text(firms, manifest):
    id = quote("S/7 ü", safe="")
    assert "Müllerhof" in firms.get(manifest["view"]["url"].replace("{{id}}", id)).text
    assert answer(firms.get(manifest["identifierSpace"] + id))["values"]["city"] == "Ulm"
    page, tags, texts = firms.get(manifest["preview"]["url"].replace("{{id}}", "S8")), set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(page.text)
    assert page.headers["content-type"].startswith("text/html") and tags.isdisjoint({"script", "img"})
    assert {"<script>alert(1)</script> & Sons", '<img src=x onerror="alert(2)">'} <= set(texts)
    assert "default-src 'none'" in page.headers["content-security-policy"]
