"""The store's tables and tensors."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from dro.data.inputs import Array
from dro.files import home, replacing, stored


def table_path(fingerprint: str) -> Path:
    return home("tables") / f"{fingerprint}.parquet"


def keep_table(frame: pd.DataFrame) -> str:
    """Store a table under the hash of its content, so that all its runs share one copy."""
    content = to_parquet_bytes(frame)
    fingerprint = hashlib.sha256(content).hexdigest()[:32]
    path = table_path(fingerprint)
    if not path.exists() or path.stat().st_size != len(content):
        _write(path, content)
    return fingerprint


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    _write(path, to_parquet_bytes(frame))


def read_frame(path: Path) -> pd.DataFrame:
    with stored(path):
        table = pq.ParquetFile(path).read()
        frame = table.to_pandas(
            ignore_metadata=True, types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
        )
        for name, dates in frame.select_dtypes("datetime").items():
            frame[name] = dates.dt.as_unit("s")
        return frame


def write_tensors(path: Path, arrays: dict[str, Array]) -> None:
    _write(path, tensor_bytes(arrays))


def tensor_bytes(arrays: dict[str, Array], metadata: dict[str, str] | None = None) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()}, metadata)


def read_tensors(path: Path) -> dict[str, Array]:
    with stored(path):
        return safetensors.numpy.load_file(path)


def to_parquet_bytes(frame: pd.DataFrame) -> memoryview:
    sink = pa.BufferOutputStream()
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    pq.write_table(table, sink, row_group_size=max(1, len(frame)), write_statistics=False)
    return memoryview(sink.getvalue())


def _write(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)
