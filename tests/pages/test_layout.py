from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from writer_features.datasets import load_dataset
from writer_features.datasets.generated import write_page
from writer_features.errors import PageError
from writer_features.pages.sample import Page, Sample
from writer_features.pages.scan import load_scan

GREY = write_page(0, 0, lines=4, width=800)  # 800 × 480, with baselines at 110, 210, 310 and 410.
CORNERS = '<{0} x="100" y="50"/><{0} x="699" y="50"/><{0} x="699" y="249"/><{0} x="100" y="249"/>'
PAGE = '<PcGts xmlns="urn:page"><Page imageWidth="800" imageHeight="480">{}</Page></PcGts>'
ALTO = '<alto xmlns="urn:alto"><OtherTag ID="t" LABEL="DropCapitalZone"/><Page WIDTH="{}" HEIGHT="{}">{}</Page></alto>'
BOX = '<TextBlock HPOS="100" VPOS="50" WIDTH="599" HEIGHT="199"/>'
UNITS = "<alto><MeasurementUnit>{}</MeasurementUnit><Page>{}</Page></alto>"
COORDS, ALL = '<Coords points="100,50 699,50 699,249 100,249"/>', '<Coords points="0,0 800,0 800,480 0,480"/>'
REGION, LINE = f"<TextRegion>{COORDS}</TextRegion>", f"<TextLine>{COORDS}</TextLine>"
LAYOUTS = {
    "alto in 1200ths of an inch": UNITS.format(
        "inch1200",
        '<PrintSpace HPOS="0" VPOS="0" WIDTH="3200" HEIGHT="1920">'
        '<TextBlock HPOS="400" VPOS="200" WIDTH="2396" HEIGHT="796"/></PrintSpace>',
    ),
    "alto with a caption in a picture": ALTO.format(
        800, 480, BOX + f'<ComposedBlock TYPE="Illustration">{BOX.replace("100", "0")}</ComposedBlock>'
    ),
    "page, table": PAGE.format(f"<TableRegion>{ALL}<TableCell>{COORDS}</TableCell></TableRegion>"),
    "page, stray line": PAGE.format(f"<TextRegion>{LINE}</TextRegion>"),
    "page, print": PAGE.format(f'{REGION}<TextRegion production="printed">{ALL}</TextRegion>'),
    "page, stamp": PAGE.format(f'{REGION}<TextRegion custom="structure {{type:StampZone;}}">{ALL}</TextRegion>'),
    "page, typed line": PAGE.format(
        f'<TextRegion>{ALL}{LINE}<TextLine production="typewritten">{ALL}</TextLine></TextRegion>'
    ),
    "page, filled-in form": PAGE.format(
        f'<TextRegion production="printed">{ALL}'
        f'<TextLine production="handwritten-cursive">{COORDS}</TextLine></TextRegion>'
    ),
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


def scan_with(xml, folder, image=GREY, encoding="latin-1", **saving):
    Image.fromarray(image).save(folder / "a.png", **saving)
    (folder / "A.XML").write_text(xml, encoding=encoding)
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
        (PAGE.format(f'<TextRegion production="printed">{ALL}</TextRegion>'), "no handwriting"),
        (ALTO.format(800, 480, BOX).replace("</alto>", "<Page/></alto>"), "2 pages"),
    ],
)
def test_bad_xml_names_its_fault(xml, message, tmp_path):
    with pytest.raises(PageError, match=message):
        scan_with(xml, tmp_path)


def test_halves_are_cut_between_lines_or_words():
    top, bottom = (load_scan(half) for half in Sample("p", Page(GREY)).halves())
    assert 210 < len(top.grey) == bottom.origin[1] < 270
    assert (bottom.grey[0] == 255).all()
    left, right = (load_scan(half) for half in Sample("p", Page(GREY[:150])).halves())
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
    scan = load_scan(Sample("form", Page(np.asarray(form), form=True)))
    assert 490 < scan.origin[1] < 640
    assert np.count_nonzero(scan.grey < 128) == np.count_nonzero(np.asarray(form)[600:2900] < 128)


@pytest.mark.parametrize("with_xml", [True, False])
def test_the_real_iam_form_keeps_its_handwriting_only(real_data, with_xml):
    (page,) = load_dataset(real_data / "layouts" / "iam", protocol="all").pages
    scan = load_scan(page if with_xml else replace(page, page=replace(page.page, layout=None)))
    # The header's last rule is above row 620, the writing spans rows 745 to 1915, and the name's rule is at 2785.
    assert 620 <= scan.origin[1] <= 745
    assert 1915 <= scan.origin[1] + len(scan.grey) <= 2780


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_xml_as_windows_tools_save_it(encoding, tmp_path):
    assert scan_with(
        '<?xml version="1.0" encoding="UTF-16"?>' + LAYOUTS["page"], tmp_path, encoding=encoding
    ).origin == (100, 50)


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ('<Circle HPOS="300" VPOS="200" RADIUS="100"/>', (200, 200)),
        ('<Ellipse HPOS="300" VPOS="200" HLENGTH="400" VLENGTH="100"/>', (100, 400)),
        ('<Ellipse HPOS="300" VPOS="240" HLENGTH="400" VLENGTH="100" ROTATION="90"/>', (400, 100)),
    ],
)
def test_altos_round_shapes(shape, size, tmp_path):
    text = scan_with(ALTO.format(800, 480, f"<TextBlock><Shape>{shape}</Shape></TextBlock>"), tmp_path).text
    assert text.shape == pytest.approx(size, abs=1) and (text > 0).mean() == pytest.approx(np.pi / 4, abs=0.02)


def test_altos_units_take_the_images_resolution_or_say_that_it_has_none(tmp_path):
    xml = UNITS.format("mm10", '<TextBlock HPOS="127" VPOS="63.5" WIDTH="761" HEIGHT="253"/>')
    assert scan_with(xml, tmp_path, dpi=(200, 200)).origin == (100, 50)
    with pytest.raises(PageError, match="no resolution"):
        scan_with(xml, tmp_path)


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("said_by", ["page", "region", "alto"])
def test_the_xml_turns_its_page_upright(quarters, said_by, tmp_path):
    image = np.rot90(GREY, quarters)  # Anticlockwise.
    (height, width), degrees = image.shape, (90, 180, -90)[quarters - 1]
    coords = f'<Coords points="0,0 {width},0 {width},{height} 0,{height}"/>'
    xml = {
        "page": f'<PcGts><Page orientation="{degrees}"><TextRegion orientation="1">'
        f"{coords}</TextRegion></Page></PcGts>",
        "region": f'<PcGts><Page><TextRegion orientation="{degrees}">{coords}</TextRegion></Page></PcGts>',
        "alto": f'<alto><TextBlock ROTATION="{degrees}" HPOS="0" VPOS="0" WIDTH="{width}" HEIGHT="{height}"/></alto>',
    }[said_by]
    scan = scan_with(xml, tmp_path, image)
    np.testing.assert_array_equal(scan.grey, GREY)
    np.testing.assert_array_equal(scan.colour()[..., 0], GREY)
    assert scan.origin == [(0, height - 1), (width - 1, height - 1), (width - 1, 0)][quarters - 1]


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((800, 480), (400, 50, 799, 249)),
        ((480, 800), (50, 0, 249, 399)),
        ((480, 800), (240, 30, 479.4, 149.4)),
        ((480, 800), (400, 50, 799, 249)),
    ],
    ids=["upright pixels", "stored pixels", "upright, scaled to the stored width", "upright, with the stored size"],
)
def test_xml_for_a_photograph_with_exif_rotation(size, box, tmp_path):
    page, (left, top, right, bottom), exif = np.full_like(GREY, 255), box, Image.Exif()
    page[50:250, 400:], exif[0x0112] = GREY[50:250, :400], 6
    block = f'<TextBlock HPOS="{left}" VPOS="{top}" WIDTH="{right - left}" HEIGHT="{bottom - top}"/>'
    scan = scan_with(ALTO.format(*size, block), tmp_path, np.rot90(page), exif=exif)
    assert scan.origin == pytest.approx((400, 50), abs=1) and scan.grey.shape == pytest.approx((200, 400), abs=1)


def test_the_real_envelope_with_exif_rotation(real_data):
    scan = load_scan(load_dataset(real_data / "wills" / "AD78_0005-0.jpg").pages[0])
    assert scan.origin == pytest.approx((255, 415), abs=3)  # Above and left of its first line, on the upright image.


@pytest.mark.parametrize(
    ("image", "xml", "named", "given"),
    [
        ("OCR-D-IMG/IMG_1.png", "OCR-D-SEG/SEG_1.xml", "OCR-D-IMG/IMG_1.png", "."),
        ("OCR-D-IMG/IMG_1.png", "OCR-D-SEG/SEG_1.xml", "OCR-D-IMG/IMG_1.png", "OCR-D-IMG/IMG_1.png"),
        ("a.png", "0001_export.xml", "D:\\scans\\a.tif", "."),
        ("images/a.png", "xml/a.xml", "", "."),
        ("a.png", "PAGE/a.xml", "", "a.png"),
    ],
)
def test_xml_is_found_where_tools_keep_it(image, xml, named, given, tmp_path):
    for name in (image, xml):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(LAYOUTS["page"].replace("<Page ", f'<Page imageFilename="{named}" '))
    dataset = load_dataset(tmp_path / given)
    assert dataset.pages[0].page.layout == tmp_path / xml and not dataset.warnings


def test_xml_that_goes_unused_is_named(tmp_path):
    files = {"ann/1.png": "", "ann/1.xml": "<record/>", "bob/2.png": "", "bob/1.xml": LAYOUTS["page"]}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    dataset = load_dataset(tmp_path)
    assert [own.page.layout for own in dataset.pages] == [
        None,
        None,
    ] and "2 XML files (1.xml, 1.xml)" in dataset.warnings[0]
