"""Grey pictures of more than 8 bits, which often hold measurements and not light."""

import numpy as np
from numpy.typing import NDArray

from clipset.errors import MediaError

DARKEST_PICTURE = 0.2
"""The share of full scale that the bright end must reach."""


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
