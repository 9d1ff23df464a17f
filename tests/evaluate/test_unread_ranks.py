"""The warning that unreadable replies could change a model's rank."""

from tests.evaluate.running import replies
from tests.studio import NAME


def test_only_a_model_whose_unreadable_replies_could_close_the_gap_is_warned_of(studio):
    studio.labelled(4).until()
    runs = [
        replies(studio, "terse", ["yes"], ["no"], ["yes"], ["yes"]),
        replies(studio, "wordy", ["yes"], ["no"], ["Hm."], ["Hm."]),
        replies(studio, "poor", ["no"], ["yes"], ["no"], ["Hm."]),
    ]
    warnings = [
        line for line in studio.run("score", NAME, *runs).err.splitlines() if "rank" in line
    ]
    assert len(warnings) == 1
    assert warnings[0].startswith("50.0% of the replies of wordy on hands are unreadable")
    assert "against terse." in warnings[0]
    assert "rank" not in studio.run("score", NAME, runs[1]).err
