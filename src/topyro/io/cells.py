"""The typed cells of a sheet, Parquet or JSON, as text."""

from datetime import datetime, time


class Percentage(float):
    """A number that its sheet shows as a percentage."""

    def __str__(self) -> str:
        return f"{self * 100:.12g}%"


def cell_text(value: object) -> str:
    """Write a typed cell as it would stand in a CSV file."""
    match value:
        case str():
            return value.replace("\r\n", "\n").strip()
        case bytes():
            return cell_text(value.decode("utf-8", "replace"))
        case list():
            return " ".join(map(cell_text, value))
        case _ if value is None or value != value:
            return ""
        # One missing value turns a column of whole numbers into floats.
        case float() if value.is_integer() and not isinstance(value, Percentage):
            return str(int(value))
        case datetime(tzinfo=None) if value.time() == time():
            return str(value.date())
    return str(value)
