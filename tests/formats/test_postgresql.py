"""Against a real server, which listens only on a socket in a folder of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from glob import glob
from pathlib import Path

import pyarrow as pa
import pytest
from click.testing import CliRunner

import whirl
from whirl import WhirlError
from whirl.shell.cli import main
from whirl.shell.program import Program
from whirl.shell.repl import prompt
from whirl.shell.repl.workspace import Workspace

SECRET = "Zq7secret"
FIRMS = {"id": [1, 2, 3], "name": ["Acme Steel", "Birch Paper", None]}


@contextmanager
def running_server():
    """Gives its address, and a way to run SQL that is none of WHIRL's."""
    # Debian keeps the server's programs off PATH.
    initdb = shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if os.environ.get("WHIRL_TEST_POSTGRESQL") != "required":
        pytest.importorskip("adbc_driver_postgresql")
        if initdb is None:
            pytest.skip("no PostgreSQL server is installed")
    from adbc_driver_postgresql import dbapi

    # The server refuses to run as root.
    owner = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PG")]:
            patch.delenv(name)
        Path(folder, "password").write_text(SECRET)
        if owner:
            os.chown(folder, owner["user"], owner["group"])

        def run(program, *arguments):
            program = Path(initdb).resolve().with_name(program)
            subprocess.run([program, "-D", "data", *arguments], cwd=folder, check=True, **owner)

        def sql(text):
            with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
                if not text.startswith("SELECT"):
                    return cursor.executescript(text)
                return cursor.execute(text).fetchall()

        address = f"postgresql://ann:{SECRET}@/postgres?host={folder}"
        run("initdb", "-U", "ann", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-F -k {folder} -c listen_addresses= -c timezone=UTC", "start")
        try:
            yield address, sql
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module")
def server():
    with running_server() as running:
        yield running


@pytest.fixture
def sql(server):
    server[1]("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE firms (id int, name text)")
    server[1]("INSERT INTO firms VALUES (1, 'Acme Steel'), (2, 'Birch Paper'), (3, ' ')")
    return server[1]


@pytest.fixture
def address(server, sql, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return server[0]


def rows(source, **options):
    database = whirl.Database()
    database.load("R", source, **options)
    found = database.query("?- R(..)").to_arrow()
    return found.remove_column(found.num_columns - 1)


def save(table, *destinations):
    database = whirl.Database()
    database.load("R", table)
    database.run(" ".join(f'save R to "{destination}".' for destination in destinations))


def command(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_a_table_or_a_query(address):
    assert rows(address, table="firms").to_pydict() == FIRMS
    assert rows(f"{address}&table=public.firms").to_pydict() == FIRMS
    assert rows(address, query="SELECT * FROM firms;").to_pydict() == FIRMS
    found = rows(address, query="SELECT id, -id AS id FROM firms ORDER BY 2 -- last first")
    assert found.to_pydict() == {"id": [3, 2, 1], "id_2": [-3, -2, -1]}
    assert rows(address, query="SELECT *, now(), 1.5 AS n FROM firms WHERE false").shape == (0, 4)


def test_an_address_in_a_program_is_not_relative_to_it(address):
    Path("job.whirl").write_text(f'load F from "{address}" [table="firms"]. ?- F(id: 2, name: n).')
    assert command("run", "job.whirl").output == "n,score\nBirch Paper,1.000000\n"


def test_values_arrive_as_the_server_has_them(address, sql):
    sql("CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN age AS int")
    expected = {
        "12345678901234567890.12": Decimal("12345678901234567890.12"),
        "1e50::numeric": "1" + "0" * 50,
        "'NaN'::numeric": None,
        "1.5::money": Decimal("1.50"),
        "4000000000::oid": "4000000000",
        "7::age": 7,
        "'glad'::mood": "glad",
        "'a'::char(3)": "a",
        "'caba2e6b-6243-4301-8ecd-ebd9725bc9d6'::uuid": "caba2e6b-6243-4301-8ecd-ebd9725bc9d6",
        "'{\"a\":1}'::jsonb": '{"a": 1}',
        "'{{1,2},{3,4}}'::int[]": "[[1, 2], [3, 4]]",
        "'24:00'::time": "24:00:00",
        "'2 months 1 day'::interval": "2 months, 1 day, 0:00:00",
        "'2024-03-01'::date": date(2024, 3, 1),
        "NULL::date": None,
        "'2024-03-01 12:00+02'::timestamptz": datetime(2024, 3, 1, 10, tzinfo=UTC),
    }
    found = rows(address, query=f"SELECT {', '.join(expected)}")
    assert [column[0].as_py() for column in found.columns] == list(expected.values())


def test_endless_dates(address):
    query = "SELECT 'infinity'::date AS a, '-infinity'::timestamp AS b"
    found = command("run", "-e", f'load R from "{address}" [query="{query}"]. ?- R(..).')
    assert found.output == "a,b,score\ninfinity,-infinity,1.000000\n"


def test_a_query_changes_nothing(address, sql):
    sql("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM firms; SELECT 1' LANGUAGE sql")
    for query in ("SELECT wipe()", "DELETE FROM firms RETURNING id", "DROP TABLE firms"):
        with pytest.raises(WhirlError, match="cannot read"):
            rows(address, query=query)
    assert sql("SELECT count(*) FROM firms") == [(3,)]


def test_saved_values_and_names_stay_as_they_are(address, sql):
    table = {
        'Name"; DROP TABLE firms; --': ["it's \\N\t北"],
        "large": pa.array([2**63 + 1], pa.uint64()),
        "day": pa.array([date(2024, 3, 1)], pa.date64()),
        "price": [Decimal("-0.015")],
        "none": [None],
    }
    save(table, f"{address}&table=public.My%20%22Pairs%22.x")
    found = rows(address, table='public.My "Pairs".x')
    assert found.to_pydict() == pa.table(table).to_pydict() | {"score": [1.0]}
    save({"wait": [timedelta(hours=25)]}, f"{address}&table=waits")
    assert sql("SELECT wait::text FROM waits") == [("25:00:00",)]


@pytest.mark.parametrize("places", [0, 1, 3, 4, 9, 20])
def test_decimals_keep_every_digit(address, sql, places):
    digits = [0, 1, -15, 9999, 10**4, 10**8 + 1, -(10**19), 2**64, 12345678901234567890123456789012345]
    decimals = [Decimal(f"{number}e-{places}") for number in digits]
    save({"n": pa.array(decimals, pa.decimal128(38, places))}, f"{address}&table=sums")
    assert [Decimal(text) for (text,) in sql("SELECT n::text FROM sums")] == decimals
    assert rows(address, table="sums")["n"].to_pylist() == decimals


def test_a_table_is_replaced_or_added_to_only_if_asked(address, sql):
    with pytest.raises(WhirlError, match=r'has a table "firms" already(?s:.*)if_exists=append'):
        save({"a": [1]}, f"{address}&table=firms")
    assert rows(address, table="firms").to_pydict() == FIRMS
    sql("ALTER TABLE firms ADD score numeric, ADD size float8")
    save({"size": [5], "id": [4]}, f"{address}&table=firms&if_exists=append")
    assert sql("SELECT id, name, size FROM firms WHERE score = 1") == [(4, None, 5.0)]
    save(
        {"a": [1]}, f"{address}&table=firms&if_exists=replace", *[f"{address}&table=new&if_exists=append"] * 2
    )
    assert sql("SELECT * FROM firms") == [(1, 1.0)]
    assert sql("SELECT * FROM new") == [(1, 1.0)] * 2


@pytest.mark.parametrize("last", ["{address}&table=nowhere.pairs", "long.xlsx"])
def test_a_run_that_fails_saves_nothing(address, sql, last):
    earlier = ["out.csv", f"{address}&table=firms&if_exists=replace", f"{address}&table=new"]
    with pytest.raises(WhirlError, match=r"does not exist|at most"):
        save({"a": ["x" * 40_000]}, *earlier, last.format(address=address))
    assert rows(address, table="firms").to_pydict() == FIRMS
    assert sql("SELECT to_regclass('new') IS NULL") == [(True,)]
    assert not os.listdir()


def test_a_commit_that_fails_moves_no_file(address, sql):
    sql("CREATE TABLE once (a int UNIQUE DEFERRABLE INITIALLY DEFERRED, b int, score float8)")
    with pytest.raises(WhirlError, match="duplicate key"):
        save({"a": [1, 1], "b": [1, 2]}, "out.csv", f"{address}&table=once&if_exists=append")
    assert not os.listdir()


def test_commands_read_and_write_it_and_keep_no_password(address, sql):
    Path("bills.csv").write_text("name\nacme steel ltd\n")
    join = ["join", "bills.csv", address, "--table", "firms", "--on", "name", "--quiet"]
    assert command(*join, "-o", f"{address}&table=pairs", "--report", "report.html").exit_code == 0
    assert sql("SELECT id FROM pairs") == [(1,)]
    program = command(*join, "--show-query").output
    assert f'"{address}" [table="firms"]'.replace(f":{SECRET}", "") in program
    assert command("load", "F", f"{address}&table=firms", "--db", "kept").exit_code == 0
    view = 'load G from $a [table="firms"]. V(n) ?- G(name: n).'
    assert command("run", "--db", "kept", "--param", f"a={address}", "-e", view).exit_code == 0
    assert not [file for file in Path().rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_the_prompt_keeps_no_password(address, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.getcwd())
    entry, workspace = f'load F from "{address}" [table="firms"].', Workspace()
    workspace.run(Program(entry, {}))
    prompt._history().append_string(entry)
    kept = entry.replace(f":{SECRET}", "")
    assert workspace.definitions.as_program(".") == f"{kept}\n"
    assert list(prompt._history().load_history_strings()) == [kept]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ('load R from "{address}".', "name one table"),
        ('load R from "{address}" [table="a", query="SELECT 1"].', "name one table"),
        ('load R from "{address}" [table="Firms"].', 'relation "Firms" does not exist\n'),
        ('load R from "{address}" [query="SELECT 1 / (3 - id) FROM firms"].', "division by zero\n"),
        ('load R from "{address}" [sheet=1].', "does not apply to a PostgreSQL database"),
        ('load R from "{address}&password=x{secret}&table=firms".', "authentication failed"),
        ('load R from "{address}&password=%{secret}&table=firms".', "must be escaped"),
        ('load R from "postgresql://ann:a@{secret}@/postgres?{host}&table=firms".', "must be escaped"),
        ('load R from "postgresql://ann:a/{secret}@/postgres?{host}&table=firms".', "must be escaped"),
        ('load R from "postgresql://ann:a {secret}@/postgres?{host}&table=firms".', "must be escaped"),
        ('load R from "postgresql+psycopg://ann:{secret}@/postgres?{host}".', "no file"),
        ('load R "{address}".', "unexpected"),
        ('load R from "{address}', "string"),
        ('R(1). save R to "{address}".', r"\?table=NAME"),
        ('R(1). save R to "{address}&table=a&if_exists=yes".', "fail, append or replace"),
        (f'R(1). save R to "{{address}}&table={"a" * 64}".', "63 bytes"),
        ('R(1). save R to "{address}&table=firms&if_exists=append".', "does not exist"),
    ],
)
def test_a_fault_is_explained_without_the_password(address, program, message):
    with pytest.raises(WhirlError, match=message) as caught:
        whirl.Database().run(program.format(address=address, secret=SECRET, host=address.partition("?")[2]))
    assert SECRET not in f"{caught.value} {caught.value!r}"


def test_a_server_that_has_stopped():
    with running_server() as (address, _):
        pass
    for arguments in (["--load", f"R={address}&table=a"], ["-o", f"{address}&table=a"]):
        failed = command("run", "-e", "?- R(..)", *arguments)
        assert failed.exit_code and "cannot connect to" in failed.output and SECRET not in failed.output


def test_it_is_refused_where_files_are(address):
    for program in (f'load R from "{address}&table=firms".', f'R(1). save R to "{address}&table=new".'):
        with pytest.raises(WhirlError, match="does not let programs"):
            whirl.Database(allow_files=False).run(program)


def test_a_missing_driver_is_named(address, monkeypatch):
    monkeypatch.delitem(sys.modules, "whirl.formats.postgresql", raising=False)
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(WhirlError, match=r"whirl-lang\[postgresql\]"):
        rows(address, table="firms")
