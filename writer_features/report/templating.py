"""The templates of the reports. Each makes one HTML file that needs no other."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from writer_features.text import counted, percent

# After Okabe & Ito's palette, which the colour-blind can tell apart. Numbers stand beside the colours.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b98100", "#3a9fd8", "#6f42c1", "#7a5230", "#5f7f00", "#b0245c"


def hand_colour(hand: int) -> str:
    return COLOURS[(hand - 1) % len(COLOURS)]


TEMPLATES = Environment(
    loader=PackageLoader("writer_features.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
TEMPLATES.filters |= {"counted": counted, "percent": percent, "colour": hand_colour}
