import json
import shutil

import av
import pytest

from clipset.checks.balance import smallest_gap
from clipset.publish.card import DATASHEET
from tests.corpora import warns
from tests.studio import OWN, TASKS
from tests.videos import FOOTAGE, needs_footage, numbered, write_video


def concerned(studio, check, level, words):
    names = {line["clip_id"]: line["filename"] for line in studio.ledger()}
    found = [finding for finding in studio.findings(check, level) if words in finding["message"]]
    return sorted(names[clip] for finding in found for clip in finding["clips"])


def test_robot_positives_and_wildlife_negatives_warn_even_from_two_recordings(studio):
    sources = {}
    for name, label in (("robot", "yes"), ("wild", "no")):
        studio.video(f"{name}/a.mp4", 60)
        sources[name] = OWN | {
            "path": f"videos/{name}",
            "window": {"seconds": 1.2, "per_video": 4},
            "assume": {"hands": label},
        }
    studio.set(sources=sources).until()
    assert "source alone answers 8 of 8" in studio.findings("shortcuts", "warn")[0]["message"]
    assert "robot (all yes), wild (all no)" in studio.findings("balance", "warn")[0]["message"]
    assert "source alone answers 8 of 8" in studio.card().partition("## Known limitations")[2]


@pytest.mark.parametrize("feature", ["duration", "mean colour (brightness)", "context 'site'"])
def test_a_cheap_feature_that_gives_the_label_away_warns(studio, feature):
    rows = []
    for number in range(16):
        yes = number % 2
        dim = 2 if yes and "colour" in feature else 1
        frames = 12 + number // 2 + (10 * yes if feature == "duration" else 0)
        studio.video(
            f"{number}.mp4", frames, pictures=lambda n, s=number, d=dim: numbered(n, seed=s) // d
        )
        rows.append(f"{number}.mp4,{'yes' if yes else 'no'},{yes if 'site' in feature else 0}")
    studio.sheet("filename,answer,site", *rows).set(context=["site"]).until("audit")
    assert f"{feature} alone answers 1" in studio.findings("shortcuts", "warn")[0]["message"]


def test_too_few_recordings_leave_shortcuts_unknown(studio):
    studio.labelled(4).until("audit")
    assert [finding["level"] for finding in studio.findings("shortcuts")] == ["unknown"]


def test_random_labels_seldom_warn_and_a_real_shortcut_does():
    assert sum(warns(seed, 30, by_recording=bool(seed % 2)) for seed in range(20)) <= 1
    assert all(warns(seed, 60, by_recording=True, leak=0.8) for seed in range(3))


@pytest.mark.parametrize(("label", "level"), [("no", "fail"), ("yes", "warn")])
def test_a_copied_file_fails_only_under_another_label(studio, label, level):
    studio.labelled(2)
    shutil.copy(studio.root / "videos/take0.mp4", studio.root / "videos/copy.mp4")
    studio.sheet("filename,answer", "take0.mp4,yes", "take1.mp4,no", f"copy.mp4,{label}").until(
        "audit", status=int(level == "fail")
    )
    assert concerned(studio, "duplicates", level, "") == ["copy.mp4", "take0.mp4"]


def test_identical_pixels_in_another_container_fail_too(studio):
    studio.video("a.mp4", seed=1), studio.video("b.mkv", seed=1)
    studio.sheet("filename,answer", "a.mp4,yes", "b.mkv,no").until("audit", status=1)
    assert concerned(studio, "duplicates", "fail", "conflicting") == ["a.mp4", "b.mkv"]


def test_reencoded_copies_warn_and_overlaps_within_a_split_do_not(studio):
    studio.video("a.mp4", seed=1), studio.video("long.mp4", 60)
    studio.video(
        "b.webm", seed=1, codec="libvpx", size=(96, 72), pictures=lambda n: numbered(n, seed=1)
    )
    spans = ["long.mp4,0,2,no", "long.mp4,1.5,3,no", "long.mp4,3,5,no"]
    studio.sheet("filename,start,end,answer", "a.mp4,,,yes", "b.webm,,,no", *spans).until("audit")
    assert concerned(studio, "duplicates", "warn", "") == ["a.mp4", "b.webm"]


@needs_footage
@pytest.mark.parametrize(
    "name", ["droid_ep1_ext1.mp4", "aloha_sim_transfer_cube_human_ep0.mp4", "cameratrap_chimps.mp4"]
)
def test_moments_from_one_fixed_camera_are_not_copies_but_a_rescaled_one_is(studio, name):
    with av.open(str(FOOTAGE / "clips" / name)) as container:
        frames = [
            frame.to_ndarray(width=320, height=192, format="rgb24")
            for frame in container.decode(video=0)
        ]
    frames = frames[:: len(frames) // 80]
    for part in range(4):
        studio.video(
            f"{part}.mp4", 20, size=(320, 192), pictures=lambda n, p=part: frames[20 * p + n]
        )
    studio.video(
        "copy.mp4", 20, size=(200, 120), options={"crf": "30"}, pictures=lambda n: frames[40 + n]
    )
    studio.source(assume={"hands": "yes"}).until("audit")
    assert concerned(studio, "duplicates", "warn", "") == ["2.mp4", "copy.mp4"]


def test_the_first_part_of_another_video_warns(studio):
    studio.video("whole.mp4", 60, seed=1), studio.video("other.mp4", 40, seed=2)
    studio.video(
        "start.webm", 15, codec="libvpx", size=(96, 72), pictures=lambda n: numbered(n, seed=1)
    )
    studio.video("parts-ways.mp4", 30, pictures=lambda n: numbered(n, seed=2 if n < 10 else 3))
    studio.source(assume={"hands": "yes"}).until("audit")
    assert concerned(studio, "duplicates", "warn", "") == ["start.webm", "whole.mp4"]


def test_black_frozen_and_repeated_samples_warn(studio):
    studio.video("fine.mp4"), studio.video("short.mp4", 5)
    studio.video("dark.mp4", pictures=lambda n: numbered(n) * (n < 25))
    studio.video("frozen.mp4", pictures=lambda _: numbered(0))
    studio.source(assume={"hands": "no"}).until("audit")
    for words, name in (("Black", "dark.mp4"), ("frozen", "frozen.mp4"), ("Repeated", "short.mp4")):
        assert concerned(studio, "blank", "warn", words) == [name]


def test_missing_and_lopsided_classes_warn(studio):
    studio.labelled(5).sheet(
        "filename,answer", *(f"take{n}.mp4,{'yes' if n else 'no'}" for n in range(5))
    )
    studio.set(tasks={"hands": TASKS["hands"] | {"choices": ["yes", "no", "partly"]}}).until(
        "audit"
    )
    assert [finding["message"] for finding in studio.findings("balance", "warn")] == [
        "No clip has the label partly for 'hands'.",
        "The labels for 'hands' are lopsided: yes 4, no 1.",
    ]
    assert "A constant answer scores 80%" in studio.findings("power", "warn")[0]["message"]
    assert json.loads((studio.root / "cards/set/metrics.json").read_text())["constant_floor"] == 0.8


def test_the_smallest_gap_agrees_with_statsmodels():
    from statsmodels.stats.proportion import power_proportions_2indep

    gap = smallest_gap(400)
    assert power_proportions_2indep(gap, 0.5 - gap / 2, 400, return_results=False) == pytest.approx(
        0.8, abs=0.01
    )


def test_unwritten_datasheet_sections_warn(studio):
    studio.labelled().write(
        "cards/set/about.md", "".join(f"## {title}\n\nText.\n" for title in DATASHEET[1:])
    )
    studio.until("audit")
    assert studio.findings("card", "warn")[0]["message"].endswith("not yet written: Motivation.")


def test_the_report_filters_its_gallery_and_keeps_text_as_text(studio, page):
    name = "<img src=x onerror=alert(1)>.mp4"
    studio.video(name, 600), write_video(studio.root / "other/b.mp4")
    sources = {
        "own": OWN | {"window": {"seconds": 1.2, "per_video": 50}, "assume": {"hands": "yes"}},
        "other": OWN | {"path": "other"},
    }
    studio.set(sources=sources, title="</title><script>throw 1</script>").until("audit")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(studio.workspace.report.as_uri())
    figures = page.locator("figure")
    assert (figures.count(), page.inner_text("#shown")) == (48, "1 to 48 of 51")
    assert (
        page.evaluate("document.images[0].decode().then(() => document.images[0].naturalWidth)")
        == 384
    )
    assert name in page.inner_text("#gallery")
    page.click("#next")
    assert figures.count() == 3
    page.select_option("#source", "other")
    assert figures.count() == 1
    page.select_option("#label", "hands: yes")
    assert figures.count() == 0
    page.click(".finding:has-text('will not be released') button")
    assert ["b.mp4" in text for text in figures.all_inner_texts()] == [True]
    assert [url for url in requests if not url.startswith("data:")] == [page.url.partition("#")[0]]
