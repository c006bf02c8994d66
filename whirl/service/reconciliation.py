"""Version 0.2 of the Reconciliation Service API, which OpenRefine speaks."""

from starlette.responses import JSONResponse, Response

from whirl.errors import WhirlError
from whirl.linkage.store.reading import Row
from whirl.service.candidates import Candidate, Wanted, candidates_of, parts_of
from whirl.service.references import Reference
from whirl.service.requests import (
    BATCH,
    EXTENDED_IDS,
    Asked,
    cell_of,
    count_of,
    form_in,
    json_in,
    require_at_most,
    shaped,
    wanted_of,
)
from whirl.support.version import __version__

_SUGGESTIONS, _DESCRIPTION = 10, 200


def reconcile(reference: Reference, asked: Asked) -> Response:
    form = {**asked.parameters, **form_in(asked.body)}
    for field, answer in (("queries", _results), ("extend", _extension)):
        if field in form:
            return JSONResponse(
                answer(reference, shaped(json_in(form[field], f"`{field}`"), dict, f"`{field}`"))
            )
    if asked.body or "query" in form:
        raise WhirlError("the form has no field `queries` or `extend`", hint="a body of JSON goes to /match")
    return JSONResponse(_manifest(reference, asked))


def _manifest(reference: Reference, asked: Asked) -> Row:
    """The identifier space is exported with a client's data, so it has no token."""

    def service(path: str) -> Row:
        return {"service_url": asked.base, "service_path": path}

    page = f"{asked.base}/preview?id={{{{id}}}}"
    return {
        "versions": ["0.2"],
        "name": reference.title,
        "serviceVersion": __version__,
        "identifierSpace": f"{asked.origin}/entities/",
        "schemaSpace": "https://schema.org/Thing",
        "defaultTypes": _types(reference),
        "batchSize": BATCH,
        "view": {"url": page},
        "preview": {"url": page, "width": 400, "height": 220},
        "suggest": {name: service(f"/suggest/{name}") for name in ("entity", "property", "type")},
        "extend": {"propose_properties": service("/properties")},
    }


def _types(reference: Reference) -> list[Row]:
    """There is one, so the type of a query narrows nothing."""
    return [{"id": "entity", "name": reference.title}]


def _properties(reference: Reference) -> list[Row]:
    return [{"id": column, "name": column} for column in reference.columns]


def _described(reference: Reference, entity: int) -> Row:
    """Its other values tell it from a namesake."""
    naming = {column for own in reference.namings for column in own}
    text = ", ".join(
        cell for column, cell in reference.values(entity).items() if cell and column not in naming
    )
    return reference.named(entity) | {"description": text[:_DESCRIPTION] + "…" * (len(text) > _DESCRIPTION)}


def _results(reference: Reference, queries: Row) -> Row:
    require_at_most(len(queries), BATCH, "queries in the batch")
    batch = [_wanted(reference, shaped(query, dict, "a query")) for query in queries.values()]
    found = [
        _with_id(reference, query.get("query"), own)[: wanted.limit]
        for query, wanted, own in zip(queries.values(), batch, candidates_of(reference, batch), strict=True)
    ]

    def written(candidate: Candidate) -> Row:
        return _described(reference, candidate.entity) | {
            "type": _types(reference),
            "score": candidate.probability,
            "match": candidate.is_match,
            "features": [{"id": field, "value": own["bits"]} for field, own in candidate.evidence.items()],
        }

    return {key: {"result": list(map(written, own))} for key, own in zip(queries, found, strict=True)}


def _wanted(reference: Reference, query: Row) -> Wanted:
    if "query" not in query and not query.get("properties"):
        raise WhirlError("a query must have `query` or `properties`")
    name, given = cell_of(query.get("query")), list[tuple[str, object]]()
    if reference.namings:
        naming = reference.namings[0]
        given += parts_of(name, naming).items() if isinstance(name, str) else [(naming[0], name)]
    for each in shaped(query.get("properties", []), list, "`properties`"):
        if "v" not in shaped(each, dict, "a property"):
            raise WhirlError("a property must have its value in `v`")
        given.append((shaped(each.get("pid"), str, "a property's `pid`"), each["v"]))
    return wanted_of(reference, given, count_of(query["limit"], "limit") if "limit" in query else None)


def _with_id(reference: Reference, name: object, found: list[Candidate]) -> list[Candidate]:
    """A query that matches no name may be an id. A mere number is too likely to be one by chance."""
    if not isinstance(name, str) or (found and found[0].is_match) or not (entity := reference.find(name)):
        return found
    return [
        Candidate(entity, -1, 1.0, not name.isdigit(), {}),
        *(each for each in found if each.entity != entity),
    ]


def _extension(reference: Reference, query: Row) -> Row:
    """An id that leads nowhere has no values, so that it does not fail the others."""
    ids = [shaped(id, str, "an id") for id in shaped(query.get("ids"), list, "`ids`")]
    require_at_most(len(ids), EXTENDED_IDS, "ids")
    properties = shaped(query.get("properties"), list, "`properties`")
    require_at_most(len(properties), BATCH, "properties")
    names = [
        shaped(shaped(each, dict, "a property").get("id"), str, "a property's `id`") for each in properties
    ]
    columns = {name: reference.column(name) for name in names}
    values = {id: reference.values(entity) for id in ids if (entity := reference.find(id))}

    def cells(id: str, column: str) -> list[Row]:
        return [{"str": cell}] if (cell := values.get(id, {}).get(column)) else []

    return {
        "meta": [{"id": name, "name": columns[name]} for name in names],
        "rows": {id: {name: cells(id, column) for name, column in columns.items()} for id in ids},
    }


def proposed_properties(reference: Reference, asked: Asked) -> Response:
    limit = asked.number("limit")
    proposal = {"type": asked.parameters.get("type", "entity"), "properties": _properties(reference)[:limit]}
    return JSONResponse(proposal if limit is None else proposal | {"limit": limit})


def suggest_entities(reference: Reference, asked: Asked) -> Response:
    """The entity with that id, then names that begin so, and then names that are alike."""
    prefix, start = asked.parameters.get("prefix", "").strip(), asked.number("cursor", 0) or 0
    wanted = _wanted(reference, {"query": prefix, "limit": _SUGGESTIONS})
    entities = dict.fromkeys(
        filter(None, [reference.find(prefix), *reference.beginning_with(prefix).tolist()])
    )
    if len(entities) < start + _SUGGESTIONS:
        entities |= dict.fromkeys(each.entity for each in candidates_of(reference, [wanted])[0])
    return JSONResponse(
        {"result": [_described(reference, each) for each in [*entities][start:][:_SUGGESTIONS]]}
    )


def suggest_properties(reference: Reference, asked: Asked) -> Response:
    return _suggested(_properties(reference), asked)


def suggest_types(reference: Reference, asked: Asked) -> Response:
    return _suggested(_types(reference), asked)


def _suggested(items: list[Row], asked: Asked) -> Response:
    prefix = asked.parameters.get("prefix", "").strip().casefold()
    found = [item for item in items if any(prefix in text.casefold() for text in item.values())]
    return JSONResponse({"result": found[asked.number("cursor", 0) :]})
