"""The few expressions that each back end spells in its own way. All other SQL is shared."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    epoch: str
    """A date or timestamp as seconds since 1970."""
    matches: str
    """Whether a value's text matches a regular expression that is anchored at its start."""
    checksum: str
    """A sum over all rows of a hash of the listed values."""
    end_of_text: str = r"\z"
    checksum_item: str = "{}"
    double: str = "CAST({} AS DOUBLE PRECISION)"
    text: str = "CAST({} AS TEXT)"
    """A value as text that compares exactly, whatever its column's collation."""
    without_nan: str = "NULLIF({}, 'NaN')"
    random: str = "random()"
    """From 0 up to 1."""
    quote_mark: str = '"'
    parameter: str = "${}"
    percent_sign: str = "%"

    def quote(self, name: str) -> str:
        return self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark


DUCKDB = Dialect(epoch="epoch({})", matches="regexp_matches(CAST({} AS TEXT), {})", checksum="sum(hash({}))")

SQLITE = Dialect(
    epoch="round((julianday({}) - 2440587.5) * 86400, 3)",
    matches="matches(CAST({} AS TEXT), {})",
    checksum="sum(checksum({}))",
    end_of_text=r"\Z",
    checksum_item="quote({})",
    text="CAST({} AS TEXT) COLLATE BINARY",
    without_nan="{}",
    random="(random() / 18446744073709551616.0 + 0.5)",
)

POSTGRESQL = Dialect(
    epoch="date_part('epoch', {})",
    matches="CAST({} AS TEXT) ~ {}",
    checksum="sum(hashtextextended(CAST(ROW({}) AS TEXT), 0))",
    end_of_text=r"\Z",
    text='CAST({} AS TEXT) COLLATE "C"',
    parameter="%({})s",
    percent_sign="%%",
)

MYSQL = replace(
    POSTGRESQL,
    epoch="(timestampdiff(MICROSECOND, '1970-01-01', {}) / 1e6)",
    matches="CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin REGEXP {}",
    # Not a CRC, which is linear: its sum can stay the same when values move between rows.
    checksum="sum(CAST(conv(left(md5(concat_ws(',', {})), 15), 16, 10) AS UNSIGNED))",
    end_of_text=r"\z",
    checksum_item="quote(CAST({} AS BINARY))",
    double="({} + 0e0)",
    text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    without_nan="{}",
    random="rand()",
    quote_mark="`",
)
