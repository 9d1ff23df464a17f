"""How often real replies are read differently from their benchmarks' own readings.

    python -m benchmarks.replies ../shared/samples/replies [--part tuning] [--show 20]

Each line of a file has a `model`, its `reply`, the `options` (null for a number) and the `reading`.
"""

import argparse
import hashlib
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from clipset.answers import Posed, type_of
from clipset.answers.reading import UNCLEAR


class Reading(NamedTuple):
    benchmark: str
    model: str
    options: list[str] | None
    reply: str
    reference: str
    ours: str | None

    @property
    def is_unread(self) -> bool:
        return self.ours in (None, UNCLEAR) and self.ours != self.reference

    @property
    def is_misread(self) -> bool:
        return not self.is_unread and self.ours != self.reference


def part_of(reply: str) -> str:
    """A hash keeps a third of the replies aside. Equal replies fall in the same part."""
    return "tuning" if hashlib.sha256(reply.encode()).digest()[0] % 3 else "aside"


def readings(folder: Path, part: str) -> Iterator[Reading]:
    for path in sorted(folder.glob("*.jsonl")):
        for row in map(json.loads, path.read_bytes().splitlines()):
            options, reply = row["options"], row["reply"]
            if part_of(reply) != part:
                continue
            question = (
                Posed(options=options, lettered=True) if options else Posed(answer_type="number")
            )
            kind = type_of(question)
            reference = kind.label(row["reading"], question)
            ours = kind.parse(reply, question).value
            yield Reading(path.stem, row["model"], options, reply, reference, ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["aside", "tuning"], default="aside")
    parser.add_argument("--show", type=int, default=0, help="print this many disagreements")
    arguments = parser.parse_args()
    everything = list(readings(arguments.folder, arguments.part))
    if not everything:
        parser.error(f"{arguments.folder} has no replies. Name a folder of .jsonl files.")
    by_model = defaultdict(list)
    for reading in everything:
        by_model[f"{reading.benchmark}, {reading.model}"].append(reading)
    print("| Benchmark, model | Replies | Read as another answer | Unread |\n|---|--:|--:|--:|")
    for name, group in [*sorted(by_model.items()), ("all", everything)]:
        misread = sum(reading.is_misread for reading in group) / len(group)
        unread = sum(reading.is_unread for reading in group) / len(group)
        print(f"| {name} | {len(group):,} | {misread:.1%} | {unread:.1%} |")
    disputed = [reading for reading in everything if reading.ours != reading.reference]
    for reading in random.Random(0).sample(disputed, min(arguments.show, len(disputed))):
        print(json.dumps(reading._asdict(), ensure_ascii=False))


if __name__ == "__main__":
    main()
