import os
import random

import pytest

from clipset.grading.sheet import GradeLock
from clipset.questions.table import read_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", ["filename,answer\né.mp4,yes", "sep=;\r\nMine\r\nfilename;answer\r\n\r\né.mp4\r\n"]
)
def test_saving_edit_by_edit_gives_the_same_bytes_as_saving_whole(tmp_path, text, encoding):
    paths = tmp_path / "quick.csv", tmp_path / "whole.csv"
    for path in paths:
        path.write_bytes(text.encode(encoding))
    quick, whole = map(read_table, paths)
    chance = random.Random(0)
    for _ in range(30):
        row = len(whole.grid) + chance.choice([0, 1, 1])
        cell = chance.choice(["answer", "note", "flag"]), chance.choice(["no", 'ü,;"\n1', "=1"])
        quick.put(row, *cell)
        whole.put(row, *cell)
        quick.save()
        whole.saved = [], []
        whole.save()
        assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_row_that_cannot_be_flushed_is_taken_back(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left")

    path = tmp_path / "ana.csv"
    path.write_text("filename,answer\na.mp4,yes\n")
    table = read_table(path)
    table.save()
    table.put(3, "filename", "b.mp4")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        table.save()
    assert path.read_text() == "filename,answer\na.mp4,yes\n"


def test_two_servers_keep_each_others_fingerprints(tmp_path):
    path = tmp_path / "ana.csv"
    first, second = GradeLock(path), GradeLock(path)
    for answer, lock in enumerate([first, first, second, first, second, second]):
        lock.note(answer, "old wording")
        lock.save()
    for answer in range(6):
        assert GradeLock(path).is_current(answer, "old wording")
        assert not GradeLock(path).is_current(answer, "new wording")
