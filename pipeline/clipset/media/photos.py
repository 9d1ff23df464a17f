"""Photos as video frames: upright, opaque and in sRGB."""

import io
import warnings
from pathlib import Path

import numpy as np
from av import VideoFrame
from PIL import Image, ImageCms, ImageOps

from clipset.errors import MediaError, TransientMediaError
from clipset.media.footage import refuse_oversize
from clipset.media.levels import refuse_measurements


def read_photo(path: Path) -> VideoFrame:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=["JPEG", "PNG", "WEBP"]) as photo,
        ):
            refuse_oversize(*photo.size)
            ImageOps.exif_transpose(photo, in_place=True)
            return VideoFrame.from_ndarray(np.asarray(_to_srgb(photo)), format="rgb24")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = str(error).replace(str(path), path.name)
        # Pillow's own complaints carry no error number; the system's do.
        kind = TransientMediaError if getattr(error, "errno", None) else MediaError
        raise kind(f"{path.name} is not a readable picture ({cause}). Replace it") from None


def _to_srgb(photo: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    if photo.mode.startswith("I"):
        refuse_measurements(np.asarray(photo), 16)
        # Pillow would clip 16-bit grey at 255, not scale it.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        # What lies under transparent pixels was never meant to be seen.
        backdrop = Image.new("RGBA", photo.size, "white")
        photo = Image.alpha_composite(backdrop, photo.convert("RGBA")).convert("RGB")
    if profile and photo.mode in ("RGB", "CMYK"):
        try:
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            photo = ImageCms.profileToProfile(photo, source, srgb, outputMode="RGB") or photo
        except ImageCms.PyCMSError:
            pass  # Viewers ignore a broken profile too.
    return photo.convert("RGB")
