from tests.studio import NAME


def test_a_row_does_not_pass_to_a_namesake_when_its_file_goes(studio):
    studio.labelled().video("day2/take0.mp4")
    studio.until("fetch")
    (studio.root / "videos/take0.mp4").unlink()
    for _ in range(2):
        refusal = studio.until("fetch", status=1).err
        assert "row 2: take0.mp4 is gone, and the row would now mean day2/take0.mp4" in refusal
    studio.sheet("filename,answer", "day2/take0.mp4,no").until("fetch")


def test_a_row_follows_a_file_that_moves_to_a_folder(studio):
    studio.labelled().until("fetch")
    (studio.root / "videos/day1").mkdir()
    (studio.root / "videos/take0.mp4").rename(studio.root / "videos/day1/take0.mp4")
    assert "2 labelled" in studio.until("fetch").out


def test_columns_that_are_not_used_are_named(studio):
    studio.labelled().sheet("filename,answer,Author", "take0.mp4,yes,Jane")
    assert "stay private, and are not used: author." in studio.until("fetch").err


def test_plan_names_a_file_that_it_cannot_read(studio):
    studio.labelled().write("videos/empty.mp4", "")
    assert "own/empty.mp4: the file is empty" in studio.run("plan", NAME).err
