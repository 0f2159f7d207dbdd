"""The names of the file formats."""

from enum import StrEnum
from pathlib import PurePath
from typing import Self


class Format(StrEnum):
    CSV = "text/csv"
    TSV = "text/tab-separated-values"
    JSON = "application/json"
    NPY = "application/x-npy"
    PARQUET = "application/vnd.apache.parquet"
    XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    FCS = "application/vnd.isac.fcs"
    H5AD = "application/x-h5ad"

    @classmethod
    def named(cls, media_type: str) -> Self | None:
        essence = media_type.partition(";")[0].strip().lower()
        return (
            cls.PARQUET if essence.endswith("parquet") else {f.value: f for f in cls}.get(essence)
        )

    @classmethod
    def of_file(cls, name: str) -> Self | None:
        return cls.__members__.get(PurePath(name.lower().removesuffix(".gz")).suffix[1:].upper())
