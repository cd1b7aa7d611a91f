from .aligned import on_one_scale
from .audit import Answer, Audit, audit_record
from .breakdown import Breakdown, Estimate, percent
from .declaration import Difference, Threshold, changed, differences, settings, thresholds
from .estimates import Interval
from .event_details import EventView, event_view
from .gates import GateView, gate_view
from .gauge import Gauge
from .grid import Cell, GridView
from .timeline import matching, read_events, summary
from .verdict import ArmView, PartitionView, Verdict

__all__ = [
    "Answer",
    "ArmView",
    "Audit",
    "Breakdown",
    "Cell",
    "Difference",
    "Estimate",
    "EventView",
    "GateView",
    "Gauge",
    "GridView",
    "Interval",
    "PartitionView",
    "Threshold",
    "Verdict",
    "audit_record",
    "changed",
    "differences",
    "event_view",
    "gate_view",
    "matching",
    "on_one_scale",
    "percent",
    "read_events",
    "settings",
    "summary",
    "thresholds",
]
