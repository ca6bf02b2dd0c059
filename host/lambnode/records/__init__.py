"""Files in, `Measurement`s out. Nothing downstream of this package knows about files."""

from lambnode.records.finding import Record, find_records, read_measurements
from lambnode.records.instruments import read_traces
from lambnode.records.trace import Trace
from lambnode.records.writers import write_manifest, write_ogw

__all__ = [
    "Record",
    "Trace",
    "find_records",
    "read_measurements",
    "read_traces",
    "write_manifest",
    "write_ogw",
]
