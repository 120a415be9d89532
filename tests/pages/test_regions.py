from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from writer_features.datasets import load_dataset
from writer_features.datasets.generated import write_page
from writer_features.errors import PageError
from writer_features.pages.page import Page
from writer_features.pages.scan import load_scan

GREY = write_page(0, 0, lines=4, width=800)  # 800 × 480, with baselines at 110, 210, 310 and 410.
CORNERS = '<{0} x="100" y="50"/><{0} x="699" y="50"/><{0} x="699" y="249"/><{0} x="100" y="249"/>'
PAGE = '<PcGts xmlns="urn:page"><Page imageWidth="800" imageHeight="480">{}</Page></PcGts>'
ALTO = '<alto xmlns="urn:alto"><OtherTag ID="t" LABEL="DropCapitalZone"/><Page WIDTH="{}" HEIGHT="{}">{}</Page></alto>'
BOX = '<TextBlock HPOS="100" VPOS="50" WIDTH="599" HEIGHT="199"/>'
LAYOUTS = {
    "alto box": ALTO.format(800, 480, BOX),
    "alto in other units": ALTO.format(1600, 960, '<TextBlock HPOS="200" VPOS="100" WIDTH="1198" HEIGHT="398"/>'),
    "alto polygon": ALTO.format(
        800, 480, '<TextBlock><Shape><Polygon POINTS="100 50 699 50 699 249 100 249"/></Shape></TextBlock>'
    ),
    "alto with an initial": ALTO.format(
        800, 480, BOX + '<TextBlock TAGREFS="t" HPOS="0" VPOS="0" WIDTH="90" HEIGHT="90"/>'
    ),
    "page": PAGE.format('<TextRegion><Coords points="100,50 699,50 699,249 100,249"/></TextRegion>'),
    "page 2010": PAGE.format(f"<TextRegion><Coords>{CORNERS.format('Point')}</Coords></TextRegion>"),
    "cvl": '<?xml version="1.0" encoding="UTF-16"?>'
    + PAGE.format(
        f'<AttrRegion attrType="3" fontType="2" text="Mailüfterl">'
        f"<minAreaRect>{CORNERS.format('Point')}</minAreaRect></AttrRegion>"
        '<AttrRegion attrType="3" fontType="1">'
        '<minAreaRect><Point x="0" y="0"/><Point x="90" y="0"/><Point x="0" y="9"/></minAreaRect></AttrRegion>'
    ),
    "madcat": '<!DOCTYPE madcat SYSTEM "absent.dtd"><madcat><page width="800" height="480">'
    f"<zone><polygon>{CORNERS.format('point')}</polygon></zone></page></madcat>",
    "iam": '<form width="800" height="480">'
    '<handwritten-part><cmp x="108" y="58" width="583" height="183"/></handwritten-part></form>',
}


def scan_with(xml, folder, image=GREY):
    Image.fromarray(image).save(folder / "a.png")
    (folder / "A.XML").write_text(xml, encoding="latin-1")
    return load_scan(load_dataset(folder).pages[0])


@pytest.mark.parametrize("kind", LAYOUTS)
def test_a_layout_limits_the_page(kind, tmp_path):
    scan = scan_with(LAYOUTS[kind], tmp_path)
    assert scan.origin == (100, 50)
    np.testing.assert_array_equal(scan.grey, GREY[50:250, 100:700])


def test_other_xml_is_passed_over(tmp_path):
    assert scan_with("<record/>", tmp_path).grey.shape == GREY.shape


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY e "text">]><alto>&e;</alto>', "entities"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "a.png">]><alto>&e;</alto>', "entities"),
        ("<alto><Page>", "not readable"),
        (ALTO.format(800, 480, BOX.replace("100", "x")), "coordinates"),
        (ALTO.format(480, 800, BOX), "other proportions"),
        (ALTO.format(800, 480, BOX.replace("100", "5000")), "outside the image"),
    ],
)
def test_bad_xml_names_its_fault(xml, message, tmp_path):
    with pytest.raises(PageError, match=message):
        scan_with(xml, tmp_path)


def test_halves_are_cut_between_lines_or_words():
    top, bottom = (load_scan(half) for half in Page("p", GREY).halves())
    assert 210 < len(top.grey) == bottom.origin[1] < 270
    assert (bottom.grey[0] == 255).all()
    left, right = (load_scan(half) for half in Page("p", GREY[:150]).halves())
    assert 250 < left.grey.shape[1] == right.origin[0] < 550
    assert (right.grey[:, 0] == 255).all()


@pytest.mark.parametrize("ruled", [True, False])
def test_a_form_loses_its_printed_text_without_xml(ruled):
    form = Image.new("L", (2480, 3508), 255)
    draw = ImageDraw.Draw(form)
    for y in (300, 370, 440):
        draw.text((200, y), "Imagine a vast sheet on which straight lines and squares move about", font_size=46)
    for y in (270, 540, 3000) * ruled:
        draw.line([(150, y), (2300, y + 5)], width=4)
    form.paste(Image.fromarray(write_page(1, 0, lines=6, width=2200)), (150, 600))
    scan = load_scan(Page("form", np.asarray(form), form=True))
    assert 490 < scan.origin[1] < 640
    assert np.count_nonzero(scan.grey < 128) == np.count_nonzero(np.asarray(form)[600:2900] < 128)


@pytest.mark.parametrize("with_xml", [True, False])
def test_the_real_iam_form_keeps_its_handwriting_only(real_data, with_xml):
    (page,) = load_dataset(real_data / "layouts" / "iam", protocol="all").pages
    scan = load_scan(page if with_xml else replace(page, layout=None))
    # The header's last rule is above row 620, the writing spans rows 745 to 1915, and the name's rule is at 2785.
    assert 620 <= scan.origin[1] <= 745
    assert 1915 <= scan.origin[1] + len(scan.grey) <= 2780
