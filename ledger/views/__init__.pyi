from .aligned import on_one_scale
from .audit import Answer, audit_record
from .declaration import Difference, Threshold, differences, thresholds
from .estimates import Interval
from .event_details import EventView, event_view
from .gates import GateView, gate_view
from .gauge import Gauge
from .grid import Cell, GridView
from .timeline import matching, read_events
from .verdict import PartitionView, Verdict

__all__ = [
    "Answer",
    "Cell",
    "Difference",
    "EventView",
    "GateView",
    "Gauge",
    "GridView",
    "Interval",
    "PartitionView",
    "Threshold",
    "Verdict",
    "audit_record",
    "differences",
    "event_view",
    "gate_view",
    "matching",
    "on_one_scale",
    "read_events",
    "thresholds",
]
