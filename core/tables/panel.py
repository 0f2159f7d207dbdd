"""Which of a cytometer's channels measure the cells, and why the others do not."""

import re
from collections.abc import Sequence

from semidual.core.tables.channels import Channel
from semidual.core.tables.roles import COUNTER_NAME, ID_NAME, TIME_NAME

BY_DETECTOR = {
    "the time": re.compile(rf"{TIME_NAME.pattern}|HDR-T"),
    "the event's length": re.compile(r"(?i)(event|cell)[\W_]*length"),
    "the pulse's shape": re.compile(r"(?i)cent(er|re)|offset|width|residual|amplitude"),
    "a counter": COUNTER_NAME,
    "an id": ID_NAME,
}
# Nd145Di, (Nd145)Dd or CD4(Nd145)Di: an isotope's counts in a mass cytometer.
MASS_DETECTOR = re.compile(r".*[A-Za-z]\d{2,3}\)?D[id]")
# These are matched with a marker's letters and digits, in lower case.
BY_MASS_MARKER = {
    "a barcode": re.compile(r"(bc|mcb)\d*|.*barcod.*"),
    "a DNA stain": re.compile(r"dna\d*|.*intercalator.*|iridium\d*"),
    "a viability stain": re.compile(r".*(viab|cisplatin|livedead).*|(live|dead|ld|cispt)\d*"),
    "calibration beads": re.compile(r"(eq\d*)?beads?\d*|eq\d*"),
    "background": re.compile(r"\d*(bckg|bkg|background|environ)\d*"),
}


def set_aside(channels: Sequence[Channel]) -> dict[int, str]:
    """The channels that are no features, each with the reason."""
    reasons = {
        j: reason
        for j, channel in enumerate(channels)
        if (reason := _first(BY_DETECTOR, channel.detector))
    }
    if any(MASS_DETECTOR.fullmatch(channel.detector) for channel in channels):
        reasons = _in_mass_panel(channels) | reasons
    return dict(sorted(reasons.items()))


def _in_mass_panel(channels: Sequence[Channel]) -> dict[int, str]:
    """A mass cytometer records more isotopes than were stained for, and the panel names the rest.

    If it names no antibody, nothing tells the unused isotopes apart, and they all count.
    """
    reasons, unlabelled = {}, {}
    for j, channel in enumerate(channels):
        if not MASS_DETECTOR.fullmatch(channel.detector):
            reasons[j] = "not an isotope's counts"
        elif not (channel.has_marker and channel.plain_marker):
            unlabelled[j] = "no marker"
        elif reason := _first(BY_MASS_MARKER, channel.plain_marker):
            reasons[j] = reason
    has_antibodies = len(reasons) + len(unlabelled) < len(channels)
    return reasons | unlabelled if has_antibodies else reasons


def _first(patterns: dict[str, re.Pattern[str]], name: str) -> str | None:
    return next((reason for reason, pattern in patterns.items() if pattern.fullmatch(name)), None)
