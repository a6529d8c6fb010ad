"""What benchmarks/attention_checks.py stored, as tables."""

from manual.figures import not_measured
from manual.markup import table
from warpwright.measure.report.record import Record

_COMMAND = "python benchmarks/attention_checks.py"


class AttentionChecks:
    """Each public method is a macro for pages."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def attention_errors(self) -> str:
        """For each type and result, the worst of all the problems."""
        found, rows = self._record.rows("hosts", "attention_errors"), []
        for dtype in dict.fromkeys(row["dtype"] for row in found):
            errors = [row["errors"] for row in found if row["dtype"] == dtype]
            for result in errors[0]["warpwright"]:
                ours, theirs = ([each[name][result] for each in errors] for name in ("warpwright", "cuDNN"))
                most = max(own / other for own, other in zip(ours, theirs, strict=True))
                rows.append([f"{dtype} `{result}`", f"{max(ours):.1e}", f"{max(theirs):.1e}", f"{most:.2f}x"])
        columns = ["Result", ">Our greatest error", ">cuDNN's", ">Greatest ratio of ours to cuDNN's"]
        return table(columns, rows) if rows else not_measured(_COMMAND)

    def attention_memory(self) -> str:
        found = self._record.rows("hosts", "attention_memory")
        rows = [[f"{row['length']:,}", f"{row['bytes'] / 2**20:,.0f}"] for row in found]
        return table([">Length", ">MiB"], rows) if rows else not_measured(_COMMAND)
