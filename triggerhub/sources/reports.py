"""What a validation found."""

from dataclasses import asdict, dataclass, field
from typing import Any

FEWEST_SAMPLES, MOST_SAMPLES = 5, 1000
SAMPLE_BYTES = 256 * 1024  # For all checks together, since the report is stored with its execution.


@dataclass(frozen=True)
class Result:
    name: str
    kind: str
    column: str | None
    passed: bool
    failing: int
    """Rows at fault; columns for `schema`; 1 if the data set fails as a whole or the check cannot be made."""
    message: str
    samples: list[dict[str, Any]] = field(default_factory=list)
    sample_columns: list[str] = field(default_factory=list)
    """In the source's order, which PostgreSQL does not keep for the keys of stored JSON."""


@dataclass(frozen=True)
class Report:
    row_count: int
    results: list[Result]
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed in reading."""

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.results)

    @property
    def message(self) -> str:
        failed = [result.message for result in self.results if not result.passed]
        if not failed:
            return f"All checks passed on {self.row_count:,} rows."
        return f"{len(failed)} of {len(self.results)} checks failed. {' '.join(failed[:3])}"

    def dump(self) -> dict[str, Any]:
        return {"passed": self.passed, "message": self.message} | asdict(self)
