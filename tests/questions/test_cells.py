"""Lists in cells: whatever is written comes back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipset.base.text import nfc
from clipset.questions.cells import as_items
from clipset.questions.written import Shown, Written, WrittenFile

PIECES = [*"[]|,;\"'\\\n\r=@ aé\u200b", "A. ", "B. ", "0, 5", "None"]
texts = (
    (st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
    .map(lambda text: nfc(text).strip())
    .filter(bool)
)


@settings(max_examples=400)
@given(st.lists(texts, max_size=4), st.lists(texts, min_size=1, max_size=2))
def test_any_text_comes_back_from_the_file(tmp_path_factory, items, names):
    path = tmp_path_factory.mktemp("cells") / "written.csv"
    clips = [Shown(filename=name) for name in names]
    row = Written(clips=clips, question="?", options=items, alternatives=items, made_how="written")
    file = WrittenFile(path)
    file.add(row)
    file.save()
    assert list(WrittenFile(path).rows().values()) == [row]


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("[0, 5]|[5, 10]", ["[0, 5]", "[5, 10]"]),
        ("[0, 5]\n[5, 10]", ["[0, 5]", "[5, 10]"]),
        ("[[0, 5], [5, 10]]", ["[0, 5]", "[5, 10]"]),
        ("[music] plays|a dog [barks]", ["[music] plays", "a dog [barks]"]),
        ("['a]', \"b|c\", 007]", ["a]", "b|c", "007"]),
        ("['a' 'b']", ["a", "b"]),
        ("[]", []),
    ],
)
def test_only_a_whole_list_in_brackets_is_one(cell, items):
    assert as_items(cell) == items
