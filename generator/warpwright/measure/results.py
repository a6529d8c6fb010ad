"""Stored results: one JSON file for each kind of result and function, in which a new row replaces its old self."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from warpwright.emit.project import UsageError

FORMAT = 1

Row = dict[str, Any]


class ResultFile:
    """`folder/kind/name.json`. Rows are told apart by the fields in `key`."""

    def __init__(self, folder: Path, kind: str, name: str, key: Sequence[str]) -> None:
        self.path = folder / kind / f"{name}.json"
        self._key = key
        self.rows: list[Row] = self._read() if self.path.exists() else []

    def find(self, like: Mapping[str, Any]) -> Row | None:
        return next((row for row in self.rows if all(row.get(field) == like[field] for field in self._key)), None)

    def store(self, *rows: Row) -> None:
        """Saves at once, by an atomic rename, so that an interrupted run keeps all that it finished."""
        for row in rows:
            old = self.find(row)
            self.rows = [row if each is old else each for each in self.rows] + [row] * (old is None)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = ",\n".join(f"  {json.dumps(each)}" for each in self.rows)
        partial = self.path.with_suffix(".partial")
        partial.write_text(f'{{"format": {FORMAT}, "rows": [\n{lines}\n]}}\n', "utf-8")
        partial.replace(self.path)

    def _read(self) -> list[Row]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] != FORMAT:
                raise UsageError(f"{self.path} has format {stored['format']}; this Warpwright reads format {FORMAT}.")
            return [dict(row) for row in stored["rows"]]
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{self.path} is not a file of results ({error!r}). Restore it, or remove it.") from None


def stored_rows(folder: Path, kind: str) -> dict[str, list[Row]]:
    """The rows of every file of one kind, by the file's name."""
    return {path.stem: ResultFile(folder, kind, path.stem, ()).rows for path in sorted((folder / kind).glob("*.json"))}
