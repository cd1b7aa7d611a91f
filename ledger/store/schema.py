"""The tables of a ledger file. They hold signed lines and their places, and nothing else."""

from pathlib import Path

import duckdb

from ledger.errors import BadInput, Fault

_TABLES = (
    "CREATE TABLE events(seq BIGINT NOT NULL, line VARCHAR NOT NULL);",
    "CREATE TABLE evidence(number BIGINT NOT NULL, seq BIGINT NOT NULL, line VARCHAR NOT NULL);",
    'CREATE TABLE "checkpoint"(line VARCHAR NOT NULL);',
)
# These stop accidents only. A trigger's action must be a write, which the error then cuts short.
_GUARDS = [
    f"CREATE TRIGGER no_{action.lower()}_of_{table} BEFORE {action} ON {table}"
    """ FOR EACH STATEMENT INSERT INTO "checkpoint" SELECT "error"('a ledger is append-only');"""
    for table in ("events", "evidence")
    for action in ("UPDATE", "DELETE")
]
_CATALOGUE = " UNION ALL ".join(
    f"SELECT schema_name, sql FROM system.main.duckdb_{kind}() WHERE database_name = 'ledger'"
    for kind in ("tables", "views", "indexes", "triggers")
)


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("; ".join(["USE ledger", *_TABLES, *_GUARDS, "USE memory"]))


def check_catalogue(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """A stranger's view, default or trigger would run inside our queries, so none may be there."""
    found = {
        sql if schema == "main" else f"{schema}: {sql}"
        for schema, sql in connection.execute(_CATALOGUE).fetchall()
    }
    tables = set(_TABLES)
    if found.isdisjoint(tables):
        raise BadInput(f"{path} is a DuckDB database, but not a ledger.")
    if foreign := sorted(found - tables - set(_GUARDS)):
        raise Fault("intact", 1, f"the database holds what no ledger does: {foreign[0][:200]}")
    if absent := sorted(tables - found):
        raise Fault("intact", 1, f"the database has lost a table: {absent[0]}")
