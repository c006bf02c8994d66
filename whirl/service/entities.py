"""The service's own paths: `/match`, `/entities/{id}`, and an entity's page."""

from html import escape

from starlette.responses import HTMLResponse, JSONResponse, Response

from whirl.errors import printable, quoted
from whirl.linkage.store.reading import Row
from whirl.service.candidates import Candidate, candidates_of
from whirl.service.references import Reference
from whirl.service.requests import BATCH, Asked, Refusal, json_in, require_at_most, shaped, wanted_of

_STYLE = (
    "body { font: 13px sans-serif; margin: 8px } h1 { font-size: 15px; margin: 0 0 4px } "
    "th { color: #555; font-weight: normal; text-align: left; vertical-align: top; padding-right: 1em } "
    "td { overflow-wrap: anywhere }"
)


def match(reference: Reference, asked: Asked) -> Response:
    """An array of records gets an array of results."""

    def written(candidate: Candidate) -> Row:
        return reference.named(candidate.entity) | {
            "probability": candidate.probability,
            "match": candidate.is_match,
            "record": reference.rows[candidate.row],
            "evidence": candidate.evidence,
        }

    given, limit = json_in(asked.body, "the body"), asked.number("limit")
    records = given if isinstance(given, list) else [given]
    require_at_most(len(records), BATCH, "records in the batch")
    batch = [wanted_of(reference, shaped(each, dict, "a record").items(), limit) for each in records]
    results = [{"candidates": list(map(written, own))} for own in candidates_of(reference, batch)]
    return JSONResponse(results if isinstance(given, list) else results[0])


def entity(reference: Reference, asked: Asked) -> Response:
    found = _required(reference, asked)
    if (id := reference.id_of(found)) != asked.parameters["id"]:
        moved = {"id": asked.parameters["id"], "successor": id}
        return JSONResponse(moved, 307, {"Location": f"{asked.base}/entities/{id}"})
    return JSONResponse(
        reference.named(found) | {"values": reference.values(found)} | reference.details(found)
    )


def preview(reference: Reference, asked: Asked) -> Response:
    def text(value: str) -> str:
        return escape(printable(" ".join(value.split())))

    found = _required(reference, asked)
    name, values = text(reference.named(found)["name"]), reference.values(found)
    rows = (f"<tr><th>{text(column)}<td>{text(cell)}" for column, cell in values.items() if cell)
    return HTMLResponse(
        f'<!DOCTYPE html><meta charset="utf-8"><title>{name}</title><style>{_STYLE}</style>'
        f"<h1>{name}</h1><table>{''.join(rows)}</table>"
    )


def _required(reference: Reference, asked: Asked) -> int:
    """The entity that the request's id leads to."""
    id = shaped(asked.parameters.get("id"), str, "`id`")
    if (found := reference.find(id)) is None:
        raise Refusal(404, f"there is no entity {quoted(id)}")
    if not found:
        raise Refusal(410, f"the records of the entity {quoted(id)} have been removed")
    return found
