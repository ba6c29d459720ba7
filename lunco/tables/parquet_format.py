"""Ticks as Parquet, and the journal that holds them until the run ends: an Arrow stream, which needs no footer."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from lunco.errors import Place, refusal
from lunco.tables.description import Description, Names, parse_description
from lunco.tables.growing import GrowingFile
from lunco.tables.rows import Rows, Series, columns, joined

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise refusal("Parquet needs pyarrow", "Run `pip install pyarrow`, or name a .csv file.") from None

#: The most in a row group.
_GROUP_ROWS, _GROUP_BYTES = 1 << 16, 1 << 25
_TYPES = {"number": pa.float64(), "string": pa.string(), "binary": pa.binary()}


@contextmanager
def _until_torn() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the disk's fault, not Arrow's word on the bytes
            raise


class Journal:
    """Its first column has a tick's numbers as one value, since a column for each would cost more than they do."""

    def __init__(self, heads: Sequence[Series]) -> None:
        texts = [(str(column), _TYPES[head.content]) for column, head in enumerate(heads) if head.content != "number"]
        self._width = len(heads)
        self._schema = pa.schema([("numbers", pa.binary(8 * len(heads))), *texts])

    def header(self) -> bytes:
        return bytes(self._schema.serialize())

    def encode(self, rows: Rows) -> bytes:
        data = pa.py_buffer(np.ascontiguousarray(rows.numbers, "<f8"))
        numbers = pa.Array.from_buffers(self._schema[0].type, len(rows), [None, data])
        return bytes(pa.record_batch([numbers, *rows.texts.values()], schema=self._schema).serialize())

    def read(self, file: Path) -> Iterator[tuple[Rows, int]]:
        """Each whole batch, with its size in bytes."""
        with file.open("rb") as stream, _until_torn():
            for batch in pa.ipc.open_stream(stream):
                if batch.schema != self._schema:
                    raise refusal("has other columns than its manifest", "Restore both files.", Place(str(file)))
                numbers = np.frombuffer(batch[0].buffers()[1], "<f8", len(batch) * self._width)
                texts = {int(name): batch[name].to_pylist() for name in batch.schema.names[1:]}
                yield Rows(numbers.reshape(-1, self._width), texts), batch.nbytes


def read_journal(file: Path, description: Description) -> Iterator[Rows]:
    """In row groups. All the ticks that the manifest counts must be there."""
    heads = columns(description.series)
    group: list[Rows] = []
    count = size = total = 0
    for rows, more in Journal(heads).read(file):
        if group and (count + len(rows) > _GROUP_ROWS or size + more > _GROUP_BYTES):
            yield joined(heads, group)
            group, count, size = [], 0, 0
        group.append(rows)
        count, size, total = count + len(rows), size + more, total + len(rows)
    if not total or description.outcome.ticks not in (None, total):
        raise refusal(f"is damaged after {total} ticks", "Restore it from a copy.", Place(str(file)))
    yield joined(heads, group)


def convert(names: Names, description: Description) -> Description:
    """Make the Parquet file from the journal. Gives the manifest that it now holds."""
    heads = columns(description.series)
    if (ticks := description.outcome.ticks) is None:
        ticks = sum(map(len, read_journal(names.journal, description)))
    description = replace(description, outcome=replace(description.outcome, ticks=ticks, crc32=None))
    fields = [pa.field(head.address, _TYPES[head.content], False, {"unit": head.unit}) for head in heads]
    schema = pa.schema(fields, {"lunco": json.dumps(description.as_dict())})
    target = GrowingFile(names.table)
    try:
        options = {
            "compression": "zstd",
            "use_dictionary": False,
            "write_statistics": ["time"],
            "write_page_checksum": True,
        }
        with open(target.file.fileno(), "wb", closefd=False) as file, pq.ParquetWriter(file, schema, **options) as out:
            for rows in read_journal(names.journal, description):
                values = [rows.texts.get(column, each) for column, each in enumerate(rows.numbers.T.copy())]
                out.write_table(pa.table(values, schema=schema))
        target.publish()
    finally:
        target.close()
    return description


@contextmanager
def _opened(file: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file, page_checksum_verification=True) as source:
            yield source
    except (pa.ArrowException, OSError) as error:
        raise refusal(f"is not a whole Parquet file: {error}", "Restore it from a copy.", Place(str(file))) from None


def read_footer(file: Path) -> Description:
    with _opened(file) as source:
        text = (source.schema_arrow.metadata or {}).get(b"lunco")
    if not text:
        raise refusal("has no manifest in its metadata", "Name a file that `lunco run` wrote.", Place(str(file)))
    return parse_description(text, file)


def read_parquet(file: Path) -> tuple[Description, Rows]:
    description, place = read_footer(file), Place(str(file))
    with _opened(file) as source:
        table = source.read()
    heads = columns(description.series)
    wanted = [(head.address, _TYPES.get(head.content)) for head in heads]
    if [(field.name, field.type) for field in table.schema] != wanted or len(table) != description.outcome.ticks:
        raise refusal("has other columns or rows than its manifest", "Read it with pyarrow or pandas.", place)
    numbers, texts = np.zeros((len(table), len(heads)), order="F"), {}
    for column, head in enumerate(heads):
        if head.content == "number":
            numbers[:, column] = table[column].to_numpy()
        else:
            texts[column] = table[column].to_pylist()
    return description, Rows(numbers, texts)
