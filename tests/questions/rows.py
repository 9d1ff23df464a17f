"""Rows of written.csv."""

from clipset.questions.written import Shown, Written, WrittenFile


def row(question="Which?", **cells):
    clips = [Shown(filename="take0.mp4", start="0", end="1")]
    usual = {"options": ["a", "b"], "answer": "a", "made_how": "written", "made_by": "ana"}
    return Written(**{"clips": clips, "question": question} | usual | cells)


def save(studio, *rows):
    file = WrittenFile(studio.workspace.written)
    for written in rows:
        file.add(written)
    file.save()
