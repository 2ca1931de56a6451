"""Files whose profiles, as version 0.1.0 stored them, are in released_profiles.json."""

import csv
import io
import json

ROWS = [
    {
        "id": number % 7 - 3,
        "total": [0.5, -1234.25, None][number % 3],
        "zip": ["01234", "99999"][number % 2],
        "share": ["12.5%", "7%"][number % 2],
        "paid": number % 5 == 0,
        "day": f"2024-01-{number % 2 + 30}",
        "at": ["2024-01-31 10:00:00", "2024-01-31T10:00:00+02:00"][number % 2],
        "note": [" a, b ", 'say "hi"', "NA", "two\nlines"][number % 4],
        "late": 1.5 if number == 599 else 1,
    }
    for number in range(600)
]


def as_csv(rows, **options):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], **{"lineterminator": "\n"} | options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


STEADY = [row | {"late": 1} for row in ROWS]
FILES = {
    "steady.csv": as_csv(STEADY),
    "late.csv": as_csv(ROWS),
    "short.csv": as_csv(ROWS[:8]),
    "titled.csv": "Orders\n\n" + as_csv(ROWS, delimiter=";").replace(".", ",") + ";;\n",
    "windows.csv": as_csv(ROWS).replace("\n", "\r\n"),
    "steady.jsonl": "".join(json.dumps(row) + "\n" for row in STEADY),
    "late.json": json.dumps(ROWS, indent=1),
    "sparse.jsonl": "".join(json.dumps({key: value for key, value in row.items() if value}) + "\n" for row in ROWS),
}
