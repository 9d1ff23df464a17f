"""A kind of thing that a question asks for, such as the small red stars."""

from dataclasses import dataclass
from random import Random

from clipset.puzzles.scene import Look, Thing, with_attributes


@dataclass(frozen=True)
class Kind:
    look: Look
    wanted: dict[str, str]
    but_not: str = ""
    """A shape that is ruled out."""

    @classmethod
    def chosen(
        cls, rng: Random, look: Look, attributes: tuple[str, ...], *, negated: bool = False
    ) -> "Kind":
        wanted = {attribute: rng.choice(look.values(attribute)) for attribute in attributes}
        return cls(look, wanted, rng.choice(look.shapes) if negated else "")

    def words(self) -> str:
        adjectives = [self.wanted[name] for name in ("size", "colour") if name in self.wanted]
        words = " ".join([*adjectives, _plural(self.wanted.get("shape", "shape"))])
        return f"{words} other than {_plural(self.but_not)}" if self.but_not else words

    def fill(self, rng: Random, members: list[int], others: list[int]) -> tuple[Thing, ...]:
        """Things of the kind in some cells, and near misses in the others."""
        # Taking the attributes in turn puts both sizes on show wherever size is asked about.
        flaws = [*self.wanted, "but_not"] if self.but_not else list(self.wanted)
        things = [self._member(rng, cell) for cell in members]
        for turn, cell in enumerate(rng.sample(others, len(others))):
            thing, flaw = self._member(rng, cell), flaws[turn % len(flaws)]
            if flaw == "but_not":
                things.append(thing._replace(shape=self.but_not))
                continue
            # Some miss in a second attribute, or the picture would have hardly any variety.
            for attribute in {flaw: None, rng.choice(list(self.wanted)): None}:
                thing = self.look.altered(rng, thing, attribute)
            things.append(thing)
        return tuple(sorted(things))

    def _member(self, rng: Random, cell: int) -> Thing:
        thing = with_attributes(self.look.thing(rng, cell, sized=False), self.wanted)
        return self.look.altered(rng, thing, "shape") if thing.shape == self.but_not else thing


def _plural(noun: str) -> str:
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"
