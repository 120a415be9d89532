import zlib

import numpy as np
import pytest
from PIL import Image

from writer_features.pages.reading import read_pixels

WHOLE = "q 144 0 0 72 0 0 cm /{} Do Q "
TEXT = "BT {} Tr /F 9 Tf 9 9 Td (words) Tj ET "


def stream(entries, data):
    return (
        f"<<{entries}/Filter/FlateDecode/Length {len(packed := zlib.compress(data))}>>stream\n".encode()
        + packed
        + b"\nendstream"
    )


def image(dpi, more=""):
    entries = f"/Subtype/Image/Width {2 * dpi}/Height {dpi}/ColorSpace/DeviceGray/BitsPerComponent 8{more}"
    return stream(entries, bytes([90]) * (2 * dpi * dpi))


def write_pdf(path, contents, annotations=""):
    """A page of two inches by one."""
    resources = (
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
        "/XObject<</Coarse 5 0 R/Fine 6 0 R/Masked 7 0 R/Form 9 0 R>>>>"
    )
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 144 72]/Contents 4 0 R{resources}/Annots[{annotations}]>>".encode(),
        stream("", contents.encode()),
        *(image(100), image(600), image(50, "/Mask 8 0 R")),
        stream(
            "/Subtype/Image/Width 600/Height 300/ImageMask true",
            np.packbits(np.indices((300, 600))[1] % 9 > 2).tobytes(),
        ),
        stream(f"/Subtype/Form/BBox[0 0 2 1]{resources}", b"2 0 0 1 0 0 cm /Fine Do"),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % entry for entry in enumerate(objects, 1))
    path.write_bytes(b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF")
    return path


@pytest.mark.parametrize(
    ("contents", "dpi"),
    [
        (WHOLE.format("Coarse"), 100),
        (WHOLE.format("Coarse") + TEXT.format(3), 100),
        (WHOLE.format("Coarse") + TEXT.format(0), 300),
        (WHOLE.format("Coarse") + "0 0 m 99 50 l S", 300),
        (WHOLE.format("Coarse") + WHOLE.format("Masked"), 300),
        (WHOLE.format("Masked"), 300),
        (WHOLE.format("Fine") + WHOLE.format("Coarse"), 600),
        ("72 0 0 72 0 0 cm /Form Do", 600),
        ("q 4 0 0 2 0 0 cm /Fine Do Q " + TEXT.format(0), 300),
    ],
    ids=["scan", "with OCR", "with text", "with a stroke", "layers", "mask", "fine layer", "in a form", "logo"],
)
def test_a_scans_own_resolution_counts_only_if_it_loses_nothing(contents, dpi, tmp_path):
    assert read_pixels(write_pdf(tmp_path / "p.pdf", contents)).shape == (dpi, 2 * dpi)


def test_writing_from_a_tablet_is_part_of_the_page(tmp_path):
    ink = "<</Subtype/Ink/Rect[0 0 144 72]/InkList[[9 9 99 50]]/C[0 0 0]>>"
    pixels = read_pixels(write_pdf(tmp_path / "p.pdf", WHOLE.format("Coarse"), ink))
    assert pixels.shape == (300, 600) and pixels.min() < 20


def test_far_pages_of_a_long_file_are_read_anew_once_it_changes(tmp_path):
    for shift in (0, 20):
        first, *others = (Image.new("L", (16, 16), number + shift) for number in range(210))
        first.save(tmp_path / "long.pdf", save_all=True, append_images=others)
        levels = [read_pixels(tmp_path / "long.pdf", number)[8, 8] - shift for number in (150, 205, 3, 151)]
        assert levels == pytest.approx([150, 205, 3, 151], abs=2)
