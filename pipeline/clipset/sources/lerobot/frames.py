"""Cameras whose frames are pictures inside LeRobot's data tables."""

from collections.abc import Iterator
from pathlib import Path

from clipset.base import files
from clipset.errors import MediaError
from clipset.sources.lerobot.metadata import Track

ROWS_A_BATCH = 64
JPEG_START = b"\xff\xd8"


def unpack(table: Path, track: Track, target: Path) -> tuple[str, ...]:
    """Write the track's frames into `target`, and return their names in order."""
    import pyarrow

    names, numbers = [], []
    try:
        for number, picture in _pictures(table, track):
            numbers.append(number)
            names.append(f"{number:06d}.{'jpg' if picture.startswith(JPEG_START) else 'png'}")
            # Unchanged files are left alone, so their checksums stay cached.
            files.write(target / names[-1], picture)
    except (pyarrow.ArrowException, KeyError, TypeError, FileNotFoundError) as error:
        raise MediaError(
            f"its frames cannot be read from {track.file} ({error}). Restore the file"
        ) from None
    if not names or sorted(numbers) != list(range(track.length)):
        raise MediaError(
            f"the metadata gives it {track.length} frames, but {track.file} holds {len(numbers)}, "
            "or numbers them otherwise. Leave the episode out"
        )
    return tuple(sorted(names))


def _pictures(table: Path, track: Track) -> Iterator[tuple[int, bytes]]:
    import pyarrow.dataset

    key = track.camera.key
    # Feature names hold dots, which a plain column name would read as nesting.
    columns = {"number": pyarrow.dataset.field("frame_index"), "image": pyarrow.dataset.field(key)}
    batches = pyarrow.dataset.dataset(table, format="parquet").to_batches(
        columns=columns,
        filter=pyarrow.dataset.field("episode_index") == track.episode,
        batch_size=ROWS_A_BATCH,
    )
    for batch in batches:
        for row in batch.to_pylist():
            if not row["image"]["bytes"]:
                raise KeyError(f"frame {row['number']} has a path but no picture")
            yield int(row["number"]), row["image"]["bytes"]
