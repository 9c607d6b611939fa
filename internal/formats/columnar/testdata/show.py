"""Prints what pyarrow reads from each file, with cells as the Go tests' show gives them."""
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq


def read(path):
    with open(path, "rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    return (pa.ipc.open_file if start == b"ARRO" else pa.ipc.open_stream)(path).read_all()


def show(column):
    kind, types = column.type, pa.types
    if types.is_dictionary(kind):
        return show(column.cast(kind.value_type))
    if types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", kind.tz)).cast(pa.int64())
        cell = lambda v: f"timestamp:{v}" if -62135596800e6 <= v < 253402300800000000 else "far"
    elif types.is_boolean(kind):
        cell = lambda v: f"bool:{int(v)}"
    elif types.is_integer(kind):
        cell = lambda v: f"int:{v}"
    elif types.is_floating(kind):
        cell = lambda v: f"float:{v!r}"
    elif types.is_decimal(kind):
        cell = lambda v: f"bare:{v:f}"
    elif types.is_binary(kind):
        cell = lambda v: "bytes:" + v.hex()
    elif types.is_nested(kind):
        cell = lambda v: "json:" + json.dumps(v, separators=(",", ":"))
    elif isinstance(kind, pa.JsonType):
        cell = lambda v: "json:" + v
    else:
        cell = lambda v: "text:" + v
    return ["null" if v is None else cell(v) for v in column.to_pylist()]


def describe(table):
    table.validate(full=True)
    return {
        "Types": [f"{field.name} {field.type}" for field in table.schema],
        "Cells": {name: show(table[name]) for name in table.column_names},
        "Geo": (table.schema.metadata or {}).get(b"geo", b"").decode(),
    }


json.dump([describe(read(path)) for path in sys.argv[1:]], sys.stdout)
