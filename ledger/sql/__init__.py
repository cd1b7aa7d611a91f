"""SQL over a ledger's verified events, in a database that exists only for the one query."""

from ledger.sql.running import QueryResult, query
from ledger.sql.views import all_views

__all__ = ["QueryResult", "all_views", "query"]
