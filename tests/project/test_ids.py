import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from clipset.project.ids import Ids
from clipset.records import CLIP_ID, Span

names = st.text("ab/é\"',", max_size=3)
clips = st.tuples(names, names, st.builds(Span, st.integers(0, 12), st.integers(0, 12)))


def test_ids_never_change():
    ids = Ids("key")
    assert ids.clip("phone", "a.mp4", Span(0, 30)) == "c29f99d8643831132"
    assert ids.group("phone", "a.mp4") == "g6eaa2512f73d4291"


@given(clips, clips)
def test_ids_are_equal_only_for_equal_clips_and_keys(one, other):
    assert CLIP_ID.fullmatch(Ids("key").clip(*one))
    assert (Ids("key").clip(*one) == Ids("key").clip(*other)) == (one == other)
    assert Ids("key").clip(*one) != Ids("other").clip(*one)


@given(clips)
def test_the_form_of_an_accent_does_not_matter(clip):
    source, name, span = clip
    assert Ids("key").clip(source, unicodedata.normalize("NFD", name), span) == Ids("key").clip(
        *clip
    )


def test_the_key_is_made_once_and_kept_to_its_owner(tmp_path):
    path = tmp_path / ".clipset/id.key"
    ids = Ids.load(path)
    assert ids == Ids.load(path) != Ids.load(tmp_path / "other/id.key")
    assert path.stat().st_mode & 0o077 == 0
    assert ids.key not in repr(ids)


def test_ids_outlive_other_changes(studio):
    studio.labelled(2).until()
    before = {
        name: (row["clip_id"], row["group"], row["canary"])
        for name, row in studio.by_file().items()
    }
    studio.labelled(3).set(version="2.0.0", media={"max_side": 64}).until()
    assert (
        before.items()
        < {
            name: (row["clip_id"], row["group"], row["canary"])
            for name, row in studio.by_file().items()
        }.items()
    )
