import pytest

from clipset.records.licenses import UNKNOWN, Catalogue
from tests.studio import NAME, OWN
from tests.videos import write_video


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("CC BY 4.0", "CC-BY-4.0"),
        ("cc-by-4.0", "CC-BY-4.0"),
        ("http://creativecommons.org/licenses/by/4.0/legalcode.en", "CC-BY-4.0"),
        (
            "Creative Commons Attribution-NonCommercial-ShareAlike 4.0 International",
            "CC-BY-NC-SA-4.0",
        ),
        ("CC0", "CC0-1.0"),
        ("https://creativecommons.org/publicdomain/zero/1.0/", "CC0-1.0"),
        ("Apache License, Version 2.0", "Apache-2.0"),
        ("https://www.apache.org/licenses/LICENSE-2.0.html", "Apache-2.0"),
        ("The MIT License", "MIT"),
        ("CC-BY-NC-4.0 OR MIT", "MIT"),
        ("MIT AND CC-BY-4.0", "CC-BY-4.0 MIT"),
        ("CC BY", UNKNOWN),
        ("MIT-0", UNKNOWN),
        ("In Copyright", UNKNOWN),
        ("MIT AND (", UNKNOWN),
    ],
)
def test_spellings(typed, expected):
    assert sorted(license.id for license in Catalogue().identify(typed)) == expected.split()


@pytest.mark.parametrize(
    ("license", "allowed"),
    [
        ("CC-BY-SA-4.0", {"commercial", "non-commercial", "private"}),
        ("CC-BY-NC-4.0", {"non-commercial", "private"}),
        ("CC-BY-ND-4.0", {"private"}),
        ("Ego4D agreement", {"private"}),
        (None, {"private"}),
    ],
)
def test_use_must_be_within_the_licence(studio, license, allowed):
    studio.labelled().source(license=license)
    for use in ("commercial", "non-commercial", "private"):
        studio.set(use=use).until("audit", status=0 if use in allowed else 1)
        failures = studio.findings("license", "fail")
        assert [len(finding["clips"]) for finding in failures] == ([] if use in allowed else [2])
        studio.run("pack", NAME, status=0 if use in allowed else 1)
    assert bool(studio.findings("license", "unknown")) == (not (license or "").startswith("CC"))


def test_missing_credit_fails(studio):
    assert "requires credit" in studio.labelled().source(credit=None).until("audit", status=1).out


@pytest.fixture
def mirrored(studio, hub, tmp_path):
    def declare(host, stated, **files):
        hub.add("lab/videos", {"a.mp4": write_video(tmp_path / "a.mp4"), **files}, license=host)
        source = {
            "type": "hub",
            "repo": "lab/videos",
            "license": stated,
            "credit": "A lab",
            "assume": {"hands": "no"},
        }
        return studio.set(sources={"far": source})

    return declare


def test_a_laxer_mirror_changes_nothing_but_is_recorded(mirrored, hub):
    studio = mirrored("apache-2.0", "CC BY 4.0", NOTICE=b"Includes work by others.")
    studio.until()
    assert studio.rows()[0]["source_license"] == "CC-BY-4.0"
    assert (
        "its host declares apache-2.0. Both are recorded, and the stricter, CC-BY-4.0"
        in studio.card()
    )
    attribution = (studio.release / "ATTRIBUTION.md").read_text()
    assert f"blob/{hub.repos['lab/videos'].head}/README.md" in attribution
    assert "Includes work by others." in attribution
    assert sorted(path.stem for path in studio.release.glob("LICENSES/*")) == [
        "Apache-2.0",
        "CC-BY-4.0",
    ]


@pytest.mark.parametrize(
    ("host", "words"),
    [("cc-by-nc-4.0", "as its host declares"), ("other", "the terms of 'other' are unknown")],
)
def test_a_stricter_host_is_obeyed(mirrored, host, words):
    assert words in mirrored(host, "CC0-1.0").until("audit", status=1).out


@pytest.mark.parametrize(
    ("other", "release_license"),
    [
        ("CC-BY-4.0", "cc-by-sa-4.0"),
        ("CC-BY-SA-3.0", "cc-by-sa-4.0"),
        ("CC-BY-NC-4.0", None),
        ("CC-BY-NC-SA-4.0", None),
    ],
)
def test_share_alike_sets_the_releases_licence_or_conflicts(studio, other, release_license):
    studio.labelled().sheet(
        "filename,answer,license", "take0.mp4,yes,CC-BY-SA-4.0", f"take1.mp4,no,{other}"
    )
    studio.set(use="non-commercial")
    if release_license:
        studio.until()
        assert f"license: {release_license}\n" in studio.card()
    else:
        assert "conflicts with" in studio.until("audit", status=1).out


def test_a_custom_licence_needs_its_text_and_permissions(studio):
    def define(*permits):
        return studio.set(
            licenses={"LicenseRef-Zoo": {"text": "zoo.txt", "permits": list(permits)}}
        )

    studio.labelled().set(sources={"own": OWN | {"license": "LicenseRef-Zoo"}})
    assert "are unknown" in studio.until("audit", status=1).out
    assert "missing or empty" in define("share", "adapt", "commercial").until("audit", status=1).out
    studio.write("zoo.txt", "The zoo's terms.")
    assert (
        "does not allow sharing changed"
        in define("share", "commercial").until("audit", status=1).out
    )
    define("share", "adapt", "commercial").until()
    assert (studio.release / "LICENSES/LicenseRef-Zoo.txt").read_text() == "The zoo's terms."
    assert "license: other\nlicense_name: licenseref-zoo\n" in studio.card()
    studio.run("verify", NAME)


def test_one_rows_licence_and_credit_hold_for_every_clip_of_its_file(studio):
    header = "filename,start,end,answer,license,credit"
    rows = ["take0.mp4,0,1,yes,CC-BY-SA-4.0,Jane", "take0.mp4,1,2,no,,", "take1.mp4,,,no,,"]
    studio.labelled().sheet(header, *rows).until()
    assert sorted(row["attribution"] for row in studio.rows()) == [
        "Jane; CC-BY-SA-4.0",
        "Jane; CC-BY-SA-4.0",
        "Our lab; CC-BY-4.0",
    ]
    studio.sheet(header, *rows, "take0.mp4,2,3,no,,Joan")
    assert "row 5: its `credit` differs from row 2's" in studio.until("fetch", status=1).err


def test_no_standard_licence_speaks_for_custom_terms(studio):
    studio.write("zoo.txt", "The zoo's terms.")
    zoo = {"text": "zoo.txt", "permits": ["share", "adapt", "commercial"]}
    studio.labelled().set(licenses={"LicenseRef-Zoo": zoo})
    studio.sheet("filename,answer,license", "take0.mp4,yes,LicenseRef-Zoo", "take1.mp4,no,").until()
    assert "license: other\n" in studio.card()
