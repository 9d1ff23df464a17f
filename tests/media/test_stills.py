"""One frame of a video, stored as a photo is, and where its picture lies in the source's."""

from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from clipset.media.cut import cut
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.records import Span, names
from clipset.records.clip import Treatment
from clipset.records.settings import Crop, Media
from tests.videos import number_of, write_video


def still_of(path, frame, crop=None, **media):
    footage, folder = Footage(path), path.with_suffix(f".{frame}.{bool(crop)}")
    spans, still = {folder: Span(frame, frame + 1)}, Treatment(is_still=True)
    made = cut(footage, index_file(footage), spans, Media(**media), crop, None, still)
    return made[folder], folder / names.FILMSTRIP


@pytest.mark.parametrize("frame", [0, 11, 12, 29])
def test_a_still_is_that_frame_and_has_no_video(tmp_path, frame):
    write_video(tmp_path / "a.mp4")
    made, picture = still_of(tmp_path / "a.mp4", frame)
    assert number_of(picture) == frame
    assert made.is_photo
    assert made.files.keys() == {names.FILMSTRIP, names.frame_name(0)}
    assert Image.open(picture).size == made.view.source_size == (128, 96)


def spot_in(picture):
    bright = np.asarray(Image.open(picture).convert("L")) > 128
    return (np.argwhere(bright).mean(axis=0) + 0.5)[::-1] / bright.shape[::-1]


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_view_leads_from_the_upright_source_to_the_picture(tmp_path, degrees, mirrored):
    def prepare(_, stream):
        stream.set_display_rotation(degrees, hflip=mirrored)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    picture = np.zeros((96, 128, 3), np.uint8)
    picture[32:44, 70:82] = 255
    write_video(tmp_path / "a.mp4", 1, pictures=lambda _: picture, prepare=prepare)
    _, whole = still_of(tmp_path / "a.mp4", 0)
    crop = Crop(left="21", top="5%", right="3%", bottom="17")
    made, cropped = still_of(tmp_path / "a.mp4", 0, crop, max_side=100)
    assert made.view.source_size == ((96, 192) if degrees % 180 else (192, 96))
    corner, opposite = np.reshape(made.view.kept, (2, 2))
    assert (spot_in(whole) - corner) / (opposite - corner) == pytest.approx(
        spot_in(cropped), abs=0.01
    )
