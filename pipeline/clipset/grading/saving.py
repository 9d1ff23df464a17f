"""Saving a sheet after every grade, without working through all of its rows each time."""

from clipset.base import files
from clipset.questions.table import Table


class SheetSaver:
    """Saves a table's edits. Make a new one if anything else has written to the file."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._lines: list[bytes] = []
        """Each row as it now stands in the file. Empty until the first save."""

    def save(self) -> None:
        """New rows are added to the end of the file. Any other change replaces the file whole."""
        table = self._table
        if table.worksheet is not None or table.encoding not in ("utf-8", "utf-8-sig"):
            table.save()
            return
        saved, edited = len(self._lines), {row for row, _ in table.edits}
        if table.header_row in edited:  # A new column makes every row longer.
            edited = set(range(len(table.grid)))
        self._lines += map(self._encoded, range(saved, len(table.grid)))
        changed = [row for row in edited if row < saved]
        for row in changed:
            self._lines[row] = self._encoded(row)
        if saved and not changed:
            files.append(table.path, b"".join(self._lines[saved:]))
        else:
            files.write(table.path.resolve(), b"".join(self._lines), durable=True)
        table.edits.clear()

    def _encoded(self, row: int) -> bytes:
        # Only the first row may begin with a byte order mark.
        return self._table.line(row).encode("utf-8" if row else self._table.encoding)
