"""`whirl.dedupe` and `whirl.join`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from whirl.cluster.clients import using
from whirl.formats.paths import StrPath
from whirl.jobs.inputs import Input, noting
from whirl.linkage.pipeline import Pipeline
from whirl.linkage.result import Matched
from whirl.linkage.schema.sources import options_of, stack, tables_in
from whirl.linkage.settings import Columns, MatchSettings, Similarities
from whirl.support.memory import within_memory

if TYPE_CHECKING:
    from whirl.similarity.meaning.encoders import Model


@within_memory()
def dedupe(
    table: object,
    on: str | Sequence[str] | None = None,
    *,
    min: float | None = None,
    exact: str | Sequence[str] = (),
    weights: Mapping[str, float] | None = None,
    similarity: Similarities | None = None,
    meaning: "Model | Literal[False]" = False,
    learn: bool = False,
    kinds: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] = (),
    id: str | None = None,
    source: str | None = None,
    unique: str | Sequence[str] = (),
    ask: int | None = None,
    answers: object = None,
    review: bool = False,
    truth: object = None,
    report: StrPath | None = None,
    merge: bool = False,
    prefer: str | Sequence[str] | Mapping[str, str] | None = None,
    previous: object = None,
    save_model: StrPath | None = None,
    model: StrPath | None = None,
    options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: object = None,
) -> Matched:
    """Every row of `table`, in order, with its `group`, `group_size`, `representative` and score.

    It learns what each column is worth, and a row's score is the probability that it is the same thing as
    its group's representative. With one column in `on`, or with `similarity` or `weights`, a formula scores
    instead: a group is then all the rows that scores of at least `min` connect.

    Args:
        table: A dataframe, or anything else that `Database.load` takes; or a list or a dict of those.
        on: The columns to compare. Under the formula, those after the first are further evidence.
        min: The least score that links two rows. By default 0.5 for a probability, and otherwise 0.8.
        exact: Columns that must be equal.
        weights: From 0 to 1, by column. By default the further columns share 0.3.
        similarity: The options of `~`, such as `"words"` or `"edit"`; or by column, `{"price": "near=5"}`.
        meaning: Also weigh what the main column means: True, or a model's name, its folder or a function.
        learn: Learn, even where `on` has one column.
        kinds: What columns hold, where the guess is wrong, such as `{"ref": "code"}`.
        ignore: Columns that are no evidence.
        id: The column that names the rows. It is no evidence either.
        source: In one table, the column that names each row's source.
        unique: The sources that hold no duplicates of their own.
        ask: Give so many pairs to answer, in place of the matches.
        answers: A file or a table of `left_id`, `right_id` and `same`, or a list of them, to learn and obey.
        review: First ask about pairs in the terminal, and add to the last file of `answers`.
        truth: A file or a table of `id` and `entity`, for the result's `quality`.
        report: A page to write, about the result.
        merge: Give one row for each group, with the best value of each column.
        prefer: Which value is best, such as `"longest"` or `{"email": "newest:updated"}`.
        previous: An earlier result, whose group ids are kept. `changes` tells of merges and splits.
        save_model, model: A file to keep what was learned in, and one to use in place of learning.
        options: The options of `load`, such as `{"skip": 2}`; for one source, `{"crm": {"skip": 2}}`.
        threads: By default, all cores.
        client: A Dask client, on whose cluster to search.

    >>> for row in dedupe({"name": ["Acme Corp", "Apex Ltd", "ACME Corp."]}, on="name"):
    ...     print(row)
    ('Acme Corp', 1, 2, 'Acme Corp', 1.0)
    ('Apex Ltd', 2, 1, 'Apex Ltd', 1.0)
    ('ACME Corp.', 1, 2, 'Acme Corp', 1.0)
    """
    settings = MatchSettings.among(locals())
    if (several := tables_in(table)) is None:
        inputs = [rows := Input.read("Table", table, options)]
    else:
        inputs = [Input.read(name, own, options_of(name, several, options)) for name, own in several.items()]
        rows = stack(dict(zip(several, inputs, strict=True)), on, exact)
    with using(client):
        return noting(Pipeline(rows, rows, settings).run(), *inputs)


@within_memory()
def join(
    left: object,
    right: object,
    on: Columns | None = None,
    *,
    top: int | None = None,
    min: float | None = None,
    exact: Columns = (),
    weights: Mapping[str, float] | None = None,
    similarity: Similarities | None = None,
    meaning: "Model | Literal[False]" = False,
    learn: bool = False,
    kinds: Mapping[str, str] | None = None,
    ignore: str | Sequence[str] = (),
    id: str | None = None,
    ask: int | None = None,
    answers: object = None,
    review: bool = False,
    truth: object = None,
    report: StrPath | None = None,
    merge: bool = False,
    prefer: str | Sequence[str] | Mapping[str, str] | None = None,
    previous: object = None,
    save_model: StrPath | None = None,
    model: StrPath | None = None,
    one_to_one: bool = False,
    keep_unmatched: bool = False,
    left_options: Mapping[str, object] | None = None,
    right_options: Mapping[str, object] | None = None,
    threads: int | None = None,
    client: object = None,
) -> Matched:
    """For each row of `left`, in order, its best row of `right`: the columns of both, and the score.

    It pairs the columns, learns what each is worth, and scores by probability. With one column in `on`, or
    with `similarity` or `weights`, a formula scores instead.

    Args:
        left, right: Dataframes, or anything else that `Database.load` takes.
        on: The column to compare: `"name"`, or `"name=company"` where its names differ. Several are
            a list, or a dict from left names to right.
        top: Matches for each left row; 1 by default. With `one_to_one`, candidates for each.
        min: The least score that is a match. By default 0.5 for a probability, and otherwise 0.
        exact: Columns that must be equal, named as in `on`.
        id: The column that names the rows, or `"left=right"`. It is no evidence.
        truth: A file or a table of `left_id` and `right_id`, for the result's `quality`.
        merge: Give one row for each left row, with what its matches add.
        previous: With `merge`, an earlier such result, whose group ids are kept.
        one_to_one: Use no row of either table twice. The best pairs are settled first.
        keep_unmatched: Also give the left rows that have no match, with a missing score.
        left_options, right_options: The options of `load`, such as `{"skip": 2}`.

    The other arguments are those of `dedupe`.

    >>> found = join({"name": ["ACME Corp."]}, {"firm": ["Apex Ltd", "Acme Corp"]}, on="name=firm")
    >>> list(found)
    [('ACME Corp.', 'Acme Corp', 1.0)]
    """
    settings = MatchSettings.among(locals(), link_only=True)
    first = Input.read("Left", left, left_options)
    inputs = first, Input.read("Right", right, right_options, earlier=[first])
    with using(client):
        return noting(Pipeline(*inputs, settings).run(), *inputs)
