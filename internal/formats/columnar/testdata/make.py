"""Writes one table into a folder, in many of the ways that pyarrow can."""
import decimal
import os
import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq

os.chdir(sys.argv[1])
rows = int(sys.argv[2])
rand = random.Random(1)


def column(kind, value):
    return pa.array([None if rand.random() < 0.1 else value() for _ in range(rows)], kind)


def word():
    return "né" * rand.randrange(4) + str(rand.randrange(rows))


table = pa.table({
    "time": column(pa.timestamp("us", "UTC"), lambda: rand.randrange(-10**15, 2 * 10**15)),
    "int": column(pa.int64(), lambda: rand.randrange(-2**63, 2**63)),
    "float": column(pa.float32(), rand.random),
    "bool": column(pa.bool_(), lambda: rand.random() < 0.5),
    "text": column(pa.string(), word),
    "kind": column(pa.string(), lambda: rand.choice("abc")).dictionary_encode(),
    "price": column(pa.decimal128(12, 3), lambda: decimal.Decimal(rand.randrange(-10**5, 10**5)) / 1000),
    "list": column(pa.list_(pa.string()), lambda: [f"w{rand.randrange(99)}" for _ in range(rand.randrange(3))]),
    "struct": column(pa.struct([("a", pa.int8()), ("b", pa.list_(pa.bool_()))]), lambda: {"a": rand.randrange(9), "b": [True, None]}),
    "nothing": pa.nulls(rows),
})
table = table.append_column(pa.field("required", pa.string(), nullable=False), pa.array(map(str, range(rows))))
for codec in "none", "snappy", "gzip", "brotli", "zstd", "lz4":
    pq.write_table(table, codec + ".parquet", compression=codec, row_group_size=rows // 2 + 1)
pq.write_table(table, "spark.parquet", flavor="spark", store_schema=False, write_page_checksum=True, store_decimal_as_integer=True)
for version in "1.0", "2.0":
    pq.write_table(
        table, f"delta{version}.parquet", data_page_version=version, use_dictionary=False, data_page_size=2000, compression="none",
        column_encoding={"int": "DELTA_BINARY_PACKED", "float": "BYTE_STREAM_SPLIT", "text": "DELTA_BYTE_ARRAY",
                         "kind": "DELTA_LENGTH_BYTE_ARRAY", "list.list.element": "DELTA_BYTE_ARRAY"})
for codec in None, "lz4", "zstd":
    for suffix, new in (".arrow", pa.ipc.new_file), (".arrows", pa.ipc.new_stream):
        with new(f"{codec}{suffix}", table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
            writer.write_table(table, max_chunksize=rows - 3)
