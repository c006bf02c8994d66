from whirl.jobs.inputs import Input
from whirl.linkage.entities.ids import ids_of


def table(relation="Table", **columns):
    return Input.read(relation, columns)


def ids_for(*ids):
    """Both ids of one table that has nothing else."""
    rows = table(id=list(ids))
    return ids_of(rows, rows, "id")


def saved(folder, text, name="answers.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name
