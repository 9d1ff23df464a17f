"""HDR, wide-gamut and deep grey pictures as 8-bit SDR."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from clipset.errors import MediaError

PQ, HLG = 16, 18
BT2020_PRIMARIES = 9
REFERENCE_WHITE_NITS = 203
HLG_PEAK_NITS = 1000
KNEE = 0.5
"""Light up to this share of reference white is kept; the rest is eased into what remains."""
SDR_GAMMA = 2.4
BT2020_LUMA = (0.2627, 0.6780, 0.0593)
BT2020_TO_BT709 = (
    (1.6605, -0.5876, -0.0728),
    (-0.1246, 1.1329, -0.0083),
    (-0.0182, -0.1006, 1.1187),
)
LEVELS, BRIGHTNESSES = 65535, 512
Codes = NDArray[np.uint16]
Plane = NDArray[np.float32]
DARKEST_PICTURE = 0.2
"""The share of full scale that the bright end must reach."""


def to_sdr(rgb: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    """Convert 16-bit RGB of shape (height, width, 3)."""
    light = [_light(transfer)[rgb[..., channel]] for channel in range(3)]
    if transfer == HLG:
        gain = _hlg_gain()[_levels(_weighted(light, BT2020_LUMA))]
        light = [channel * gain for channel in light]
    if primaries == BT2020_PRIMARIES:
        light = [_weighted(light, row) for row in BT2020_TO_BT709]
    if transfer in (PQ, HLG):
        # One gain for all three channels keeps the hue of highlights.
        peak = np.maximum(np.maximum(light[0], light[1]), np.maximum(light[2], KNEE))
        gain = (KNEE + (1 - KNEE) * (peak - KNEE) / (peak + 1 - 2 * KNEE)) / peak
        light = [channel * gain for channel in light]
    return np.stack([_sdr_codes()[_levels(channel)] for channel in light], axis=-1)


class ToneTable:
    """`to_sdr` for 10-bit BT.2020 YUV 4:2:0, looked up and not worked out for each pixel.

    A row has every brightness of one colour. It is filled when that colour is first met, as
    footage has only a few thousand of the 65,536.
    """

    def __init__(self, transfer: int, primaries: int, luma: tuple[float, float, float]) -> None:
        """`luma` has the weights of red, green and blue in the matrix of the result."""
        self._source, self._luma = (transfer, primaries), luma
        self._is_filled = np.zeros(2**16, bool)
        self._yuv = np.zeros((3, 2**16, BRIGHTNESSES), np.uint8)

    def __call__(self, y: Codes, u: Codes, v: Codes) -> NDArray[np.uint8]:
        """The three planes of 8-bit YUV 4:2:0, one after another."""
        blue, red = (np.minimum((plane + 2) >> 2, 255).astype(np.int32) for plane in (u, v))
        colours = blue << 8 | red
        if not (is_filled := self._is_filled.take(colours)).all():
            self._fill(np.unique(colours[~is_filled]))
        rows, levels = colours * BRIGHTNESSES, np.minimum(y >> 1, BRIGHTNESSES - 1)
        pairs = levels.reshape(len(rows), 2, -1)
        lumas = self._yuv[0].take(pairs + rows.repeat(2, axis=1)[:, None])
        columns = pairs[:, 0] + pairs[:, 1]
        places = rows + ((columns[:, ::2] + columns[:, 1::2] + 2) >> 2)
        planes = lumas, self._yuv[1].take(places), self._yuv[2].take(places)
        return np.concatenate([plane.ravel() for plane in planes]).reshape(-1, y.shape[1])

    def _fill(self, colours: NDArray[np.int32]) -> None:
        y = (np.arange(BRIGHTNESSES, dtype=np.float32) * 2 + 0.5 - 64) / 876
        of_red, of_green, of_blue = BT2020_LUMA
        for some in np.array_split(colours, -(-len(colours) // 64)):
            u, v = ((codes.astype(np.float32)[:, None] - 128) / 224 for codes in divmod(some, 256))
            red, blue = y + 2 * (1 - of_red) * v, y + 2 * (1 - of_blue) * u
            green = (y - of_red * red - of_blue * blue) / of_green
            sdr = to_sdr(_levels(np.stack([red, green, blue], -1, dtype=np.float32)), *self._source)
            rgb = list(np.moveaxis(sdr, -1, 0).astype(np.float32) / np.float32(255))
            luma = _weighted(rgb, self._luma)
            self._yuv[0, some] = 16.5 + 219 * luma
            self._yuv[1, some] = 128.5 + 112 * (rgb[2] - luma) / (1 - self._luma[2])
            self._yuv[2, some] = 128.5 + 112 * (rgb[0] - luma) / (1 - self._luma[0])
        self._is_filled[colours] = True


tone_table = lru_cache(2)(ToneTable)


def _weighted(planes: list[Plane], weights: tuple[float, float, float]) -> Plane:
    # Not a matrix product: BLAS rounds differently from one processor to the next.
    return np.asarray(planes[0] * weights[0] + planes[1] * weights[1] + planes[2] * weights[2])


def _levels(plane: Plane) -> NDArray[np.uint16]:
    return (np.clip(plane, 0, 1) * LEVELS + 0.5).astype(np.uint16)


def _ramp() -> NDArray[np.float64]:
    return np.linspace(0, 1, LEVELS + 1)


@cache
def _light(transfer: int) -> Plane:
    """Light for each code: in reference whites, or for HLG as a share of the scene's peak."""
    signal = _ramp()
    if transfer == PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        light = ratio ** (8192 / 1305) * 10_000 / REFERENCE_WHITE_NITS
    elif transfer == HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, upper)
    else:
        light = signal**SDR_GAMMA
    return light.astype(np.float32)


@cache
def _hlg_gain() -> Plane:
    return (_ramp() ** 0.2 * HLG_PEAK_NITS / REFERENCE_WHITE_NITS).astype(np.float32)


@cache
def _sdr_codes() -> NDArray[np.uint8]:
    return (_ramp() ** (1 / SDR_GAMMA) * 255 + 0.5).astype(np.uint8)


def refuse_measurements(values: NDArray[np.uint16], bits: int) -> None:
    """Refuse a picture that would come out black, as a depth map in millimetres does."""
    full = 2**bits - 1
    # Sensors mark a pixel without a reading by either end of the range.
    readings = values[(values > 0) & (values < full)]
    if not readings.size:
        return
    low, high = np.percentile(readings, [0, 99])
    if high < DARKEST_PICTURE * full:
        raise MediaError(
            f"its {bits}-bit grey values range from {low:.0f} to {high:.0f} of {full}, as depth "
            "or heat readings do, so the picture would be black. Map that range to 8 bits first"
        )
