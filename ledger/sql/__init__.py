"""SQL over a ledger's verified events, in a database that exists only for the one query."""

from ledger.sql.running import QueryResult, query
from ledger.sql.views import VIEWS

__all__ = ["VIEWS", "QueryResult", "query"]
