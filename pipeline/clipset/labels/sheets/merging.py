"""A three-way merge of sheets, cell by cell. Git's own sees a conflict in neighbouring rows."""

from collections import Counter

from clipset.labels.sheets.table import Table

NAMING_COLUMNS = ("source", "filename", "start", "end", "question", "key")
Rows = dict[tuple[object, ...], tuple[int, dict[str, str]]]


def merge_into(ours: Table, base: Table | None, theirs: Table) -> list[str]:
    """Apply their edits to our table. Returns the conflicts, and saves only if there is none."""
    before, own, other = _rows(base) if base else {}, _rows(ours), _rows(theirs)
    conflicts, deleted = [], []
    for key in dict.fromkeys([*other, *before]):
        old, new = (rows[key][1] if key in rows else None for rows in (before, other))
        number, mine = own.get(key, (len(ours.grid) + 1, None))
        if new in (old, mine):
            continue
        name = " ".join(filter(None, map(str, key[1:-1])))
        if new is None and mine == old:
            deleted.append(number)
        elif new is None or (mine is None and old is not None):
            conflicts.append(f"{name}: one side removed the row, and the other changed it")
        else:
            old, mine = old or {}, mine or {}
            for column in dict.fromkeys([*new, *old]):
                was, here, there = (cells.get(column, "") for cells in (old, mine, new))
                if here == was != there:
                    ours.put(number, column, there)
                elif there not in (was, here):
                    conflicts.append(f"{name}: `{column}` is '{here}' here and '{there}' there")
    if not conflicts:
        ours.remove(deleted)
        ours.save()
    return conflicts


def _rows(table: Table) -> Rows:
    rows, columns = {}, table.columns
    seen: Counter[object] = Counter()
    for number, values in table.rows():
        cells = {name: text for name, text in zip(columns, values, strict=False) if name and text}
        named = tuple(cells.get(column, "") for column in NAMING_COLUMNS)
        seen[named] += 1
        rows[*named, seen[named]] = number, cells
    return rows
