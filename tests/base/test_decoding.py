import pytest

from clipset.base.files import read_text

WINDOWS_CHARACTERS = bytes(range(128, 256)).decode("cp1252", "ignore")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_every_character_survives_in_a_short_sheet(tmp_path, encoding):
    for character in ["a", *WINDOWS_CHARACTERS]:
        text = f"filename,answer,credit\na.mp4,yes,Milo{character}\n"
        (tmp_path / "sheet").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "sheet").content == text


def test_plain_ascii_is_no_guess(tmp_path, capsys):
    (tmp_path / "sheet").write_text("filename,answer\na.mp4,yes\n")
    assert (read_text(tmp_path / "sheet").encoding, capsys.readouterr().err) == ("utf-8", "")
