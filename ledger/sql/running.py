"""Runs one query. The ledger's file is never attached, so nothing in it or near it is in reach."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import duckdb
import orjson

from ledger.errors import BadInput
from ledger.rules.declarations import hint
from ledger.sql.views import all_views
from ledger.store.attachment import Sandbox, failing_as
from ledger.store.reader import Reader

_ROWS_AT_ONCE = 8192
_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")
_WRITING_NODES = tuple(f"{verb}_QUERY_NODE" for verb in ("INSERT", "UPDATE", "DELETE", "MERGE"))
_ONLY_READS = "A query is one SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES; it can only read."


class QueryResult(NamedTuple):
    columns: list[str]
    types: list[str]
    rows: list[tuple[Any, ...]]


def query(record: Reader, text: str) -> QueryResult:
    """The answer to `text`, over the views of a ledger or archive that has passed the check."""
    record.require_sound()
    with failing_as(_explained), closing(Sandbox(threads=os.cpu_count() or 1)) as sandbox:
        connection = sandbox.connection
        named = _tables_named(connection, text)
        with record.lock:
            _create_views(connection, record, named)
        connection.execute("BEGIN TRANSACTION READ ONLY")
        described = connection.execute(text).description
        rows = connection.fetchall()
    return QueryResult([column[0] for column in described], [str(c[1]) for c in described], rows)


def _explained(error: Exception) -> BadInput:
    return BadInput(" ".join(str(error).partition("\n\nLINE ")[0].split()))


def _tables_named(connection: duckdb.DuckDBPyConnection, text: str) -> set[str]:
    """Judges the query by its parse tree, before any of it is bound or run."""
    parse = "SELECT json_serialize_sql(decode(?))"
    [(tree,)] = connection.execute(parse, [text.encode()]).fetchall()
    try:
        parsed = orjson.loads(tree)
    except orjson.JSONDecodeError:
        raise BadInput("The query nests too deeply.") from None
    if parsed.get("error_type") == "parser":
        raise BadInput(f"The query is not SQL: {parsed['error_message']}.")
    if len(parsed.get("statements", ())) != 1:
        raise BadInput(_ONLY_READS)
    nodes = list(_nodes(parsed))
    for node in nodes:
        if node.get("type") in _WRITING_NODES:
            raise BadInput(_ONLY_READS)
        selected_from = node.get("type") == "TABLE_FUNCTION"
        function = str((node["function"] if selected_from else node).get("function_name")).lower()
        if function == "current_setting" or (selected_from and function not in _TABLE_FUNCTIONS):
            raise BadInput(
                f"A query reads the views and nothing else, so it cannot call {function}()."
                f" It can select from: {', '.join(_TABLE_FUNCTIONS)}."
            )
    named = {node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"}
    own = {cte["key"].lower() for node in nodes for cte in node.get("cte_map", {}).get("map", ())}
    if unknown := sorted(named - own - all_views().keys()):
        raise BadInput(f"There is no view called {unknown[0]!r}. {hint(unknown[0], all_views())}")
    return named


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)


def _create_views(connection: duckdb.DuckDBPyConnection, record: Reader, filled: set[str]) -> None:
    """All exist, so that they can be listed, but only those that the query names have rows."""
    connection.execute("CREATE SCHEMA derived")
    for name, view in all_views().items():
        columns = ", ".join(f'"{c}" {kind}' for c, kind in view.columns(record.state).items())
        connection.execute(
            f"CREATE TABLE derived.{name} ({columns});"
            f" CREATE VIEW {name} AS SELECT {view.shown} FROM derived.{name}"
        )
        if name in filled:
            rows = view.rows(record)
            with connection.appender(f"derived.{name}") as appender:
                while some := list(islice(rows, _ROWS_AT_ONCE)):
                    appender.append_rows(some)
                    appender.flush()
