"""Clip, frames and filmstrip agree, and look as a player would show the source."""

import io
import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from clipset.base.tiles import tiles_of
from clipset.errors import MediaError
from clipset.media import colour
from clipset.media.cut import cut
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.media.inspect import read_back
from clipset.media.picture import fit
from clipset.records import Span
from clipset.records.settings import Crop, Media
from tests.studio import NAME, contents
from tests.videos import FOOTAGE, needs_ffmpeg, needs_footage, numbered, write_video

GREEN = (32, 192, 64)


def by_ffmpeg(path, size=None):
    scale = (
        f"scale={size[0]}:{size[1]}:flags=bicubic+accurate_rnd+full_chroma_int" if size else "null"
    )
    command = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        path,
        "-vf",
        scale,
        "-frames:v",
        "1",
        "-pix_fmt",
        "rgb24",
        "-c:v",
        "png",
        "-f",
        "image2pipe",
        "-",
    ]
    return Image.open(io.BytesIO(subprocess.check_output(command)))


def first_pictures(path, folder, crop=None):
    """The first frame as the clip, a frame and a tile each show it."""
    footage = Footage(path)
    cut(footage, index_file(footage), {folder: Span(0, 1)}, Media(crf=10), crop)
    with av.open(str(folder / "video.mp4")) as container:
        clip = next(container.decode(video=0)).to_image()
    return (
        clip,
        Image.open(folder / "frame_000.jpg"),
        tiles_of(Image.open(folder / "filmstrip.jpg"), (3, 3))[4],
    )


def difference(one, other):
    small = [
        np.asarray(image.convert("RGB").resize((48, 48), Image.BOX), float)
        for image in (one, other)
    ]
    return np.abs(small[0] - small[1]).mean()


def turned(degrees, mirrored=False):
    return lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored)


@needs_ffmpeg
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_orientation_and_its_crop_match_ffmpeg(degrees, mirrored, tmp_path):
    path = write_video(tmp_path / "a.mp4", 2, first=5, prepare=turned(degrees, mirrored))
    expected = by_ffmpeg(path)
    width, height = expected.size
    assert (width < height) == (degrees in (90, 270))
    cropped = expected.crop((10, 0, width, height * 3 // 4))
    for reference, crop in ((expected, None), (cropped, Crop(left=10, bottom="25%"))):
        for picture in first_pictures(path, tmp_path / "out", crop):
            assert picture.size == reference.size
            assert difference(picture, reference) < 4


@pytest.mark.parametrize(
    ("matrix", "code"), [("ITU709", 1), ("ITU601", 6), ("ITU601", 2), ("SMPTE240M", 7)]
)
@pytest.mark.parametrize(("levels", "range_code"), [("MPEG", 1), ("JPEG", 2)])
def test_colour_survives_any_matrix_and_range(matrix, code, levels, range_code, tmp_path):
    def tag(_, stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = code, range_code

    def green(_):
        frame = av.VideoFrame.from_image(Image.new("RGB", (128, 96), GREEN))
        return frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=levels)

    path = write_video(tmp_path / "a.mp4", 2, prepare=tag, pictures=green)
    for picture in first_pictures(path, tmp_path / "out"):
        assert picture.getpixel((60, 40)) == pytest.approx(GREEN, abs=3)


def test_pixels_become_square(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = write_video(tmp_path / "a.mp4", 2, size=(96, 72), prepare=widen)
    assert {picture.size for picture in first_pictures(path, tmp_path / "out")} == {(128, 72)}


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((3840, 2160), (854, 480)),
        ((1080, 1920), (480, 854)),
        ((161, 121), (160, 120)),
        ((5000, 3), (854, 2)),
    ],
)
def test_sizes_are_even_and_never_enlarged(size, expected):
    assert fit(size, (854, 854)) == expected


def test_a_crop_of_everything_is_refused(tmp_path):
    with pytest.raises(MediaError, match="Make `crop` smaller"):
        first_pictures(
            write_video(tmp_path / "a.mp4", 2), tmp_path / "out", Crop(top=50, bottom=50)
        )


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_interlaced_video_loses_its_combing(name, tmp_path):
    def woven(number):
        picture = np.zeros((96, 128, 3), np.uint8)
        for field in (0, 1):
            left = 8 * (2 * number + field)
            picture[field::2, left : left + 8] = 255
        return picture

    options = {"flags": "+ildct+ilme", "x264-params": "tff=1", "crf": "8"}
    footage, folder = (
        Footage(write_video(tmp_path / name, 7, options=options, pictures=woven)),
        tmp_path / "out",
    )
    cut(footage, index_file(footage), {folder: Span(1, 6)}, Media(frames=5), None)
    assert read_back("video.mp4", (folder / "video.mp4").read_bytes()).frames == 5
    for path in folder.glob("frame_*"):
        rows = np.asarray(Image.open(path).convert("L"), float)
        assert np.abs(np.diff(rows, axis=0)).mean() < 3  # The source has 32.


def test_a_change_of_shape_midway_gets_bars(tmp_path):
    parts = [
        write_video(tmp_path / f"{n}.h264", 12, size=size).read_bytes()
        for n, size in enumerate([(128, 96), (48, 96)])
    ]
    footage, folder = Footage(tmp_path / "joined.h264"), tmp_path / "out"
    footage.path.write_bytes(b"".join(parts))
    cut(footage, index_file(footage), {folder: Span(0, 24)}, Media(), None)
    last = np.asarray(Image.open(folder / "frame_011.jpg").convert("L"))
    assert last.shape == (96, 128)
    assert last[:, :30].max() < 10 < 60 < last[40:, 45:80].mean()


@pytest.mark.parametrize(
    ("transfer", "signals"),
    # Black, 18% grey, reference white and two highlights, from ITU-R BT.2408.
    [(colour.PQ, [0, 0.38, 0.58, 0.65, 0.75]), (colour.HLG, [0, 0.38, 0.75, 0.88, 1])],
)
def test_hdr_keeps_its_midtones_and_its_highlights_apart(transfer, signals):
    greys = (np.array(signals)[None, :, None] * 65535).repeat(3, axis=2).astype(np.uint16)
    sdr = colour.to_sdr(greys, transfer, colour.BT2020_PRIMARIES)[0].astype(int)
    black, grey, white, bright, brightest = sdr[:, 1]
    assert np.ptp(sdr, axis=1).max() <= 1
    assert (black, grey) == (0, pytest.approx(109, abs=3))
    assert 220 < white < bright < brightest < 255


def test_nothing_but_pictures_survives(tmp_path):
    def tag(container, stream):
        container.metadata.update(
            location="+48.8577+002.2950/", title="tiger angry", creation_time="2020-01-02T03:04:05Z"
        )
        stream.metadata.update(handler_name="tiger cam", timecode="01:02:03:04")

    path = write_video(tmp_path / "a.mov", prepare=tag)
    assert b"+48.8577" in path.read_bytes()
    assert {"tag location", "data track", "SEI data"} <= set(
        read_back("a.mp4", path.read_bytes()).extras
    )
    footage, folder = Footage(path), tmp_path / "out"
    cut(footage, index_file(footage), {folder: Span(5, 9)}, Media(), None)
    for name, data in contents(folder).items():
        assert read_back(name, data).extras == []
        assert not any(word in data for word in (b"48.8577", b"tiger", b"x264", b"Lav", b"tmcd"))
    with av.open(str(folder / "video.mp4"), options={"ignore_editlist": "1"}) as container:
        assert len(list(container.decode())) == 4


def test_photos_are_turned_upright_and_lose_their_exif(studio):
    upright = Image.fromarray(numbered(77))
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SecretCam"
    (studio.root / "videos").mkdir()
    upright.transpose(Image.ROTATE_90).save(studio.root / "videos/a.JPG", exif=exif, quality=95)
    Image.new("RGBA", (64, 64), (255, 0, 0, 0)).save(studio.root / "videos/b.png")
    Image.fromarray(np.full((64, 64), 0x8000, np.uint16)).save(studio.root / "videos/c.png")
    studio.source(assume={"hands": "no"}).until()
    frames = {
        line["filename"]: Image.open(studio.medium(line, "frame_000.jpg"))
        for line in studio.ledger()
    }
    assert difference(frames["a.JPG"], upright) < 4
    assert frames["b.png"].getpixel((9, 9)) == pytest.approx((255, 255, 255), abs=2)
    assert frames["c.png"].getpixel((9, 9)) == pytest.approx((128, 128, 128), abs=2)
    assert b"SecretCam" not in b"".join(contents(studio.release).values())


@needs_footage
@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("fullrange_bt709.mp4", (854, 480)),
        ("android_rot90_gps_fullrange.mp4", (480, 854)),
        ("made_mirrored_rot90.mp4", (192, 320)),
        ("made_cover_art.mp4", (320, 192)),
        ("made_mjpeg.avi", (320, 192)),
        ("anamorphic_bpyramid.mp4", (854, 480)),
        ("odd_161x121_vp9.webm", (160, 120)),
        ("gopro_karma_drone.mp4", (854, 480)),
    ],
)
def test_real_pictures_match_ffmpeg(name, size, tmp_path):
    path = FOOTAGE / "awkward" / name
    if "cover" in name:
        expected = by_ffmpeg(FOOTAGE / "clips/droid_ep1_ext1.mp4")
    else:
        expected = by_ffmpeg(path, size)
    pictures = first_pictures(path, tmp_path / "out")
    assert pictures[0].size == size
    for picture in (*pictures, by_ffmpeg(tmp_path / "out/video.mp4")):
        assert difference(picture, expected) < 3


@needs_footage
@pytest.mark.parametrize("name", ["iphone_hlg_rot90_editlist.mp4", "hdr10_pq_av1.mp4"])
def test_real_hdr_is_tagged_bt709_and_not_washed_out(name, tmp_path):
    clip, frame, tile = first_pictures(FOOTAGE / "awkward" / name, tmp_path / "out")
    with av.open(str(tmp_path / "out/video.mp4")) as container:
        decoded = next(container.decode(video=0))
    assert (decoded.color_trc, decoded.color_primaries, decoded.colorspace, clip.size) == (
        1,
        1,
        1,
        (480, 854),
    )
    assert max(difference(clip, frame), difference(clip, tile)) < 3
    assert np.percentile(frame.convert("L"), 99) > 200


@pytest.mark.parametrize("pixel_format", ["bgra", "yuva420p", "yuva444p10le"])
def test_what_lies_under_transparent_pixels_is_not_shown(pixel_format, tmp_path):
    pixels = np.full((96, 128, 4), (*GREEN, 255), np.uint8)
    pixels[:, :64, 3] = 0
    path = write_video(
        tmp_path / "masked.mkv",
        2,
        codec="ffv1",
        pixel_format=pixel_format,
        pictures=lambda _: av.VideoFrame.from_ndarray(pixels, format="rgba"),
    )
    for picture in first_pictures(path, tmp_path / "out"):
        assert picture.getpixel((30, 48)) == pytest.approx((255, 255, 255), abs=4)
        assert picture.getpixel((96, 48)) == pytest.approx(GREEN, abs=4)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_what_a_webms_alpha_layer_hides_is_not_published(studio, codec):
    (studio.root / "videos").mkdir()
    half_hidden = "color=red:s=128x96:r=10:d=3,format=rgba,geq=r=255:g=0:b=0:a='255*gte(X,64)'"
    options = f"-c:v {codec} -pix_fmt yuva420p -auto-alt-ref 0 -g 7".split()
    command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", half_hidden, *options, "videos/a.webm"]
    subprocess.run(command, cwd=studio.root, check=True)
    studio.sheet("filename,start,end,answer", "a.webm,1,2.5,yes").until()
    with Image.open(studio.medium(studio.ledger()[0], "frame_005.jpg")) as frame:
        assert min(frame.getpixel((20, 40))) > 245 and frame.getpixel((100, 40))[1] < 30
    studio.run("verify", NAME, "--sources")


@pytest.mark.parametrize("transfer", [colour.HLG, colour.PQ])
def test_the_table_of_tones_gives_what_the_formula_does(transfer):
    signal = np.random.default_rng(0).uniform(0.3, 0.6, (500, 1)) + np.array([0.04, 0, -0.03])
    luma = signal @ colour.BT2020_LUMA
    planes = (
        luma * 876 + 64,
        *((signal[:, n] - luma) / w * 896 + 512 for n, w in ((2, 1.8814), (0, 1.4746))),
    )
    y, u, v = (plane.round().astype(np.uint16)[None] for plane in planes)
    weights = 0.2126, 0.7152, 0.0722
    table = colour.ToneTable(transfer, colour.BT2020_PRIMARIES, weights)
    found = table(y.repeat(2, axis=0).repeat(2, axis=1), u, v).astype(int)
    rgb = colour.to_sdr(
        (signal[None] * 65535).astype(np.uint16), transfer, colour.BT2020_PRIMARIES
    )[0]
    grey = rgb @ weights
    assert np.abs(found[0, ::2] - (16 + grey * 219 / 255)).max() < 2.5
    assert np.abs(found[2, 500:] - (128 + (rgb[:, 0] - grey) / 1.5748 * 224 / 255)).max() < 3.5
