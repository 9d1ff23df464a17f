"""written.csv is an ordinary questions file, which keeps what is put into it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.errors import SheetError
from clipset.questions.written import Shown, WrittenFile
from tests.questions.rows import row, save


def origins(studio):
    studio.until()
    return {line["question"]: line["label_origin"] for line in studio.questions()}


WORDS = st.text("ab |[]\"',;=-+\\\né中", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(WORDS, max_size=3), WORDS, st.lists(st.sampled_from(["", "reverse"]), min_size=1))
def test_any_text_comes_back_as_it_was_put_in(tmp_path_factory, options, question, edits):
    path = tmp_path_factory.mktemp("written") / "written.csv"
    clips = [Shown(filename="[a] b.mp4", start=str(n), edit=edit) for n, edit in enumerate(edits)]
    written = row(question, options=options, clips=clips, tags={"skill": question})
    file = WrittenFile(path)
    file.add(written)
    file.save()
    assert list(WrittenFile(path).rows().values()) == [written]


def test_an_edit_never_lands_on_a_row_that_has_changed(tmp_path):
    file = WrittenFile(tmp_path / "written.csv")
    file.add(row("One?", tags={"skill": "x"}))
    file.add(row("Two?"))
    first, second = file.rows()
    file.table.put(2, "mine", "kept")
    with pytest.raises(SheetError, match="changed or removed meanwhile"):
        file.remove(first)
    file.replace(next(iter(file.rows())), row("Mended?"))
    file.remove(second)
    assert list(file.rows().values()) == [row("Mended?")]
    assert file.table.cell(2, "mine") == "kept"


def test_written_questions_stand_beside_tasks_and_an_annotation_file(studio):
    brought = {"filename": "take0", "start": 0, "end": 1, "question": "Which?", "answer": "A"}
    studio.labelled(1).ask(brought | {"options": ["a", "b"]}, beside_tasks=True, answers="letter")
    save(studio, row(), row("New?", tags={"skill": "count"}))
    studio.until()
    lines = studio.questions()
    assert len({line["question_id"] for line in lines}) == 4
    assert [line["question"] for line in lines if line["skill"]] == ["New?"]


def test_a_draft_waits_for_a_person_unless_the_owner_says_otherwise(studio):
    studio.video("take0.mp4")
    studio.set(tasks={}, model_graders=["robo"])
    draft = {"made_how": "drafted", "made_by": "some-model"}
    save(
        studio,
        row("Written?"),
        row("By a model?", made_by="robo"),
        row("Waiting?", **draft),
        row("Accepted?", **draft, review_status="Accepted", reviewed_by="ana"),
        row("Accepted by a model?", **draft, review_status="accepted", reviewed_by="robo"),
        row("Rejected?", **draft, review_status="rejected"),
    )
    reviewed = {"Written?": "human", "By a model?": "model", "Accepted?": "human"}
    assert origins(studio) == reviewed
    studio.set(questions={"publish_drafts": True})
    assert origins(studio) == reviewed | {"Waiting?": "model", "Accepted by a model?": "model"}


def test_a_fault_names_the_written_file(studio):
    studio.labelled(1)
    save(studio, row(), row(review_status="ok"))
    message = studio.run("fetch", "set", status=1).err
    assert "written.csv" in message
    assert "row 3: 'ok' is no `review_status`" in message
