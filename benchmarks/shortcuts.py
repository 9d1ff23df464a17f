"""How often the shortcut check warns, with and without a shortcut."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.measuring import table
from tests.corpora import warns

RECORDINGS = (15, 40, 150)
CASES = {
    "Random labels, by clip": (200, {"by_recording": False}),
    "Random labels, by recording": (200, {"by_recording": True}),
    "Source gives 100% of labels": (50, {"by_recording": True, "leak": 1.0}),
    "Source gives 85%": (50, {"by_recording": True, "leak": 0.7}),
    "Source gives 70%": (50, {"by_recording": True, "leak": 0.4}),
    "Brightness gives 85%": (50, {"by_recording": True, "leak": 0.7, "through": "brightness"}),
}


def run(inputs: Path, scratch: Path) -> None:
    with ProcessPoolExecutor() as pool:

        def share(corpora: int, recordings: int, options: dict) -> str:
            trial = partial(warns, recordings=recordings, **options)
            return f"{sum(pool.map(trial, range(corpora), chunksize=10)) / corpora:.1%}"

        rows = [
            [name, corpora, *(share(corpora, n, options) for n in RECORDINGS)]
            for name, (corpora, options) in CASES.items()
        ]
    table(
        "Corpora on which `shortcuts` warns",
        ["", "Corpora", *(f"{n} recordings" for n in RECORDINGS)],
        rows,
    )
