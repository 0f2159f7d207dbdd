"""A cytometer's channel has two names, its detector's and its marker's, and answers to both.

Datasets and maps keep one name for each column, so it holds the two: `Nd145Di :: CD4`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from semidual.core.errors import InvalidInput

JOINER = " :: "  # As FlowJo writes it.
METALS = "B[ai]|C[des]|Dy|E[ru]|Gd|Ho|I[nr]?|L[au]|Nd|Os|P[bdrt]|R[hu]|S[mn]|T[bem]|Xe|Yb?"
# An isotope before or after a marker, as in 145Nd_CD4. Its case tells Cd111 from CD111.
TAG = re.compile(rf"(?<![A-Za-z\d])(\d{{2,3}}({METALS})|({METALS})\d{{2,3}})(D[id])?(?![A-Za-z\d])")
PLACEHOLDERS = ("na", "none", "empty", "blank", "unused")
CD_NUMBER = re.compile(r"(?i)(?<![a-z])cd[-_ ]?(\d+)")


@dataclass(frozen=True)
class Channel:
    """A name with only one part may be either a detector's or a marker's, so it stands as both."""

    detector: str
    marker: str

    @classmethod
    def named(cls, name: str) -> Self:
        detector, joined, marker = name.partition(JOINER)
        return cls(detector.strip(), (marker if joined else detector).strip())

    @property
    def name(self) -> str:
        return self.detector + JOINER + self.marker if self.has_marker else self.detector

    @property
    def has_marker(self) -> bool:
        return self.marker not in ("", self.detector)

    @cached_property
    def plain_marker(self) -> str:
        """Without its isotope, punctuation and case, so that 174Yb_HLA-DR is HLADR."""
        plain = re.sub(r"[\W_]", "", TAG.sub("", self.marker)).casefold()
        return "" if plain in PLACEHOLDERS else plain

    def shares_detector(self, other: Self) -> bool:
        return self.detector.casefold() == other.detector.casefold()

    def shares_marker(self, other: Self) -> bool:
        either = self.has_marker or other.has_marker
        return either and self.plain_marker == other.plain_marker != ""

    def contradicts(self, other: Self) -> bool:
        """Spellings and synonyms are endless, but two CD numbers are surely two markers."""
        ours, theirs = (set(CD_NUMBER.findall(TAG.sub("", c.marker))) for c in (self, other))
        return self.has_marker and other.has_marker and bool(ours and theirs and not ours & theirs)


def find(names: Sequence[str], wanted: Sequence[str], found: list[list[int]], owner: str) -> None:
    """Fills the gaps in `found`, which has the positions in `names` of each wanted name.

    A marker is followed to whichever detector has it. Failing that, the detector decides.
    """
    if not any(JOINER in name for name in (*names, *wanted)):
        return
    channels = [Channel.named(name) for name in names]
    gaps = {i: Channel.named(name) for i, name in enumerate(wanted) if not found[i]}
    for i, sought in gaps.items():
        found[i] = _by_marker(channels, sought, owner)
    claimed = {j for hits in found for j in hits}
    for i, sought in gaps.items():
        found[i] = found[i] or _by_detector(channels, sought, claimed, owner)


def known_as(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """A channel that was chosen by its detector goes by that alone, whatever its marker is."""
    chosen = {name.strip().casefold() for name in wanted}
    detectors = (Channel.named(name).detector for name in names)
    return [d if d.casefold() in chosen else n for d, n in zip(detectors, names, strict=True)]


def _by_marker(channels: list[Channel], sought: Channel, owner: str) -> list[int]:
    hits = [j for j, channel in enumerate(channels) if channel.shares_marker(sought)]
    at_detector = [j for j, channel in enumerate(channels) if channel.shares_detector(sought)]
    if sought.has_marker:
        hits = [j for j in hits if j in at_detector] or hits
    else:
        hits = sorted({*hits, *at_detector})
    if len(hits) > 1:
        first, second = (channels[j].name[:80] for j in hits[:2])
        raise InvalidInput(
            f"{owner} has several channels that could be {sought.name[:80]!r}, such as {first!r} "
            f"and {second!r}. Choose with `columns`, by detector or by the whole name."
        )
    return hits


def _by_detector(
    channels: list[Channel], sought: Channel, claimed: set[int], owner: str
) -> list[int]:
    hits = [j for j, channel in enumerate(channels) if channel.shares_detector(sought)]
    if other := [j for j in hits if j in claimed or channels[j].contradicts(sought)]:
        raise InvalidInput(
            f"{owner} has no marker {sought.marker[:50]!r}: that detector is "
            f"{channels[other[0]].name[:80]!r}. Choose the shared markers with `columns` or, if "
            "the two are the same, choose the channels by their detectors."
        )
    return hits
