"""The tables of a ledger file. They hold signed lines and their places, and nothing else."""

from collections.abc import Iterable
from pathlib import Path

import duckdb

from ledger.errors import BadInput, Fault
from ledger.format.versions import NewerFormat, refuse_newer_format

_EVENTS = "CREATE TABLE events(seq BIGINT NOT NULL, line VARCHAR NOT NULL);"
_TABLES = (
    _EVENTS,
    "CREATE TABLE evidence(number BIGINT NOT NULL, seq BIGINT NOT NULL, line VARCHAR NOT NULL);",
    'CREATE TABLE "checkpoint"(line VARCHAR NOT NULL);',
)
# These stop accidents only. A trigger's action must be a write, which the error then cuts short.
_GUARDS = {
    (action, table): f"CREATE TRIGGER no_{action.lower()}_of_{table} BEFORE {action} ON {table}"
    """ FOR EACH STATEMENT INSERT INTO "checkpoint" SELECT "error"('a ledger is append-only');"""
    for table in ("events", "evidence")
    for action in ("UPDATE", "DELETE")
}
_EMPTY_CHECKPOINT = """INSERT INTO "checkpoint" VALUES ('')"""


def _listing(kinds: Iterable[str], definition: str = "sql", where: str = "true") -> str:
    return " UNION ALL ".join(
        f"SELECT schema_name, {definition} FROM system.main.duckdb_{kind}()"
        f" WHERE database_name = 'ledger' AND {where}"
        for kind in kinds
    )


_RUN_BY_QUERIES = _listing(["tables", "views", "indexes", "triggers"])
# No query of ours can reach these, and listing them is slow, so they are looked for only in a
# file that has been changed from elsewhere.
_OUT_OF_REACH = " UNION ALL ".join(
    [
        _listing(["sequences"]),
        _listing(["functions"], "'the macro ' || function_name"),
        _listing(["types"], "'the type ' || type_name", "NOT internal"),
        _listing(["schemas"], "'a schema'", "schema_name <> 'main'"),
    ]
)


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    _run_inside(connection, *_TABLES, *_GUARDS.values(), _EMPTY_CHECKPOINT)


def clear_after(connection: duckdb.DuckDBPyConnection, batches: int) -> None:
    """Removes the evidence and the checkpoint that a cut tail has left behind."""
    _run_inside(
        connection,
        "BEGIN",
        "DROP TRIGGER IF EXISTS no_delete_of_evidence ON evidence",
        f"DELETE FROM evidence WHERE number > {batches}",
        _GUARDS["DELETE", "evidence"],
        'DELETE FROM "checkpoint"',
        _EMPTY_CHECKPOINT,
        "COMMIT",
    )


def rewrite(connection: duckdb.DuckDBPyConnection, table: str, where: str) -> None:
    """Replaces some rows by equal ones in one row group, in one transaction."""
    _run_inside(
        connection,
        "BEGIN",
        f"DROP TRIGGER IF EXISTS no_delete_of_{table} ON {table}",
        f"CREATE TEMP TABLE moved AS FROM {table} WHERE {where} ORDER BY ALL",
        f"DELETE FROM {table} WHERE {where}",
        f"INSERT INTO {table} FROM moved",
        "DROP TABLE moved",
        _GUARDS["DELETE", table],
        "COMMIT",
    )


def list_catalogue(connection: duckdb.DuckDBPyConnection, *, whole: bool) -> set[str]:
    listing = f"{_RUN_BY_QUERIES} UNION ALL {_OUT_OF_REACH}" if whole else _RUN_BY_QUERIES
    return {
        sql if schema == "main" else f"{schema}: {sql}"
        for schema, sql in connection.execute(listing).fetchall()
    }


def check_catalogue(connection: duckdb.DuckDBPyConnection, path: Path, *, whole: bool) -> None:
    """Refuses foreign views, defaults and triggers, which would run inside our queries."""
    found, tables = list_catalogue(connection, whole=whole), set(_TABLES)
    if found.isdisjoint(tables):
        raise BadInput(f"{path} is a DuckDB database, but not a ledger.")
    foreign, absent = sorted(found - tables - set(_GUARDS.values())), sorted(tables - found)
    if (foreign or absent) and _EVENTS in found:
        _refuse_newer_format(connection)
    if foreign:
        raise Fault("intact", 1, f"the database holds what no ledger does: {foreign[0][:200]}")
    if absent:
        raise Fault("intact", 1, f"the database has lost a table: {absent[0]}")


def _refuse_newer_format(connection: duckdb.DuckDBPyConnection) -> None:
    """Reports a newer format as such, since its tables could otherwise look like damage."""
    naming_a_format = (
        "SELECT encode(line[:100000]) FROM ledger.main.events WHERE seq = 1"
        """ OR starts_with(line, '{"body":{"kind":"upgraded"') ORDER BY seq LIMIT 100"""
    )
    for (line,) in connection.execute(naming_a_format).fetchall():
        try:
            refuse_newer_format(line)
        except NewerFormat:
            raise
        except BadInput:
            return


def _run_inside(connection: duckdb.DuckDBPyConnection, *statements: str) -> None:
    connection.execute("; ".join(["USE ledger", *statements, "USE memory"]))
