import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

import writer_features as wf
from writer_features.datasets import load_images
from writer_features.datasets.generated import write_page
from writer_features.errors import PageError
from writer_features.pages.reading import list_frames, read_pixels
from writer_features.pages.scan import read_image

GREY = write_page(0, 0, lines=2, width=700)
BITONAL = np.uint8(GREY > 127) * 255


def turned(image):
    image = image.transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x0112] = 6
    return image, {"exif": exif}


def shuffled_palette(image):
    indexed = Image.fromarray(np.asarray(image) ^ 0x5A)
    indexed.putpalette([index ^ 0x5A for index in range(256) for _ in "RGB"])
    return indexed, {}


def transparent(image):
    black = Image.new("RGBA", image.size)
    black.putalpha(Image.fromarray(~np.asarray(image)))
    return black, {}


LOSSLESS = {
    "grey.png": lambda image: (image, {}),
    "rgb.PNG": lambda image: (image.convert("RGB"), {}),
    "palette.png": shuffled_palette,
    "transparent.png": transparent,
    "sixteen.png": lambda image: (Image.fromarray(np.uint16(image) * 257), {}),
    "turned.png": turned,
    "g4.tif": lambda image: (image.convert("1"), {"compression": "group4"}),
    "sixteen.tiff": lambda image: (Image.fromarray(np.uint16(image) * 257), {}),
    "twelve.tif": lambda image: (Image.fromarray(np.uint16(np.uint32(image) * 4095 // 255)), {}),
    "float.tif": lambda image: (Image.fromarray(np.float32(image) / 255), {}),
    "cmyk.tif": lambda image: (image.convert("CMYK"), {}),
    "turned.tif": turned,
    "page.bmp": lambda image: (image, {}),
    "page.webp": lambda image: (image, {"lossless": True}),
    "page.jp2": lambda image: (image, {}),
    "page.heic": lambda image: (image, {"quality": -1}),
    "scan.pdf": lambda image: (image.convert("1"), {"resolution": 217}),
}


def save(name, pixels, folder):
    pillow_heif.register_heif_opener()
    image, options = LOSSLESS[name](Image.fromarray(pixels))
    image.save(folder / name, **options)
    return folder / name


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_file_gives_the_same_pixels(name, tmp_path):
    pixels = BITONAL if name in ("g4.tif", "scan.pdf") else GREY
    np.testing.assert_array_equal(read_pixels(save(name, pixels, tmp_path)), pixels)


def test_every_lossless_file_gives_the_same_vector(model, tmp_path):
    for name in LOSSLESS:
        save(name, BITONAL, tmp_path)
    vectors = wf.encode(tmp_path, model, jobs=1).vectors
    assert len(vectors) == len(LOSSLESS)
    np.testing.assert_allclose(vectors, vectors[[0] * len(vectors)], atol=1e-5)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_turned_jpeg(mode, tmp_path):
    image, options = turned(Image.fromarray(GREY).convert(mode))
    image.save(tmp_path / "photo.jpg", quality=95, **options)
    assert np.abs(read_pixels(tmp_path / "photo.jpg") - GREY.astype(int)).mean() < 1


@pytest.mark.parametrize("name", ["book.tif", "book.pdf"])
def test_multi_page_files(name, tmp_path):
    first, second = (Image.fromarray(pixels).convert("1") for pixels in (BITONAL, BITONAL[::-1]))
    first.save(tmp_path / name, save_all=True, append_images=[second])
    assert [page.name for page in wf.load_dataset(tmp_path).pages] == [f"{name}#1", f"{name}#2"]
    np.testing.assert_array_equal(read_pixels(tmp_path / name, 1), BITONAL[::-1])


@pytest.mark.parametrize("name", ["grey.png", "g4.tif", "scan.pdf", "page.jp2", "page.heic", "page.webp"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_off_file_is_a_page_error(name, kept, tmp_path):
    path = save(name, BITONAL, tmp_path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert list_frames(path) == [0]
    with pytest.raises(PageError):
        read_pixels(path)


@pytest.mark.parametrize("side", [17_400, 90_000])
def test_a_huge_image_is_refused_from_its_header(side, tmp_path):
    path = save("grey.png", GREY, tmp_path)
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(PageError, match="300 megapixels"):
        read_pixels(path)


@pytest.mark.parametrize("name", ["page.heic", "scan.pdf", "g4.tif"])
def test_the_contents_count_and_not_the_suffix(name, tmp_path):
    path = save(name, BITONAL, tmp_path).rename(tmp_path / "photo.jpg")
    program = "import sys; from writer_features.pages.reading import *; print(read_pixels(Path(sys.argv[1])).sum())"
    assert int(subprocess.check_output([sys.executable, "-c", program, path])) == BITONAL.sum()


def test_the_reduced_levels_of_a_tiff_are_no_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "book.tif") as tiff:
        for pixels, kind in ((GREY[::8, ::8], 1), (GREY, 0), (GREY[::2, ::2], 1), (GREY[::-1], 2)):
            tiff.write(pixels, subfiletype=kind, metadata=None)
    (tmp_path / "pages.csv").write_text("path\nbook.tif#2\n")
    assert [own.name for own in wf.load_dataset(tmp_path).pages] == ["book.tif#1", "book.tif#2"]
    for dataset in (wf.load_dataset(tmp_path / "pages.csv"), load_images(f"{tmp_path}/book.tif#2")):
        np.testing.assert_array_equal(read_image(dataset.pages[0].page), GREY[::-1])


@pytest.mark.parametrize("name", ["fax.tif", "fax.png", "fax.jpg"])
@pytest.mark.parametrize("turn", [False, True])
def test_oblong_pixels_are_made_square(name, turn, tmp_path):
    image, options = turned(Image.fromarray(GREY[::2])) if turn else (Image.fromarray(GREY[::2]), {})
    image.save(tmp_path / name, dpi=(100, 200) if turn else (200, 100), **options)
    pixels = read_pixels(tmp_path / name)
    assert pixels.shape == GREY.shape and np.abs(pixels - GREY.astype(int)).mean() < 10


def test_pillows_limit_stays_the_host_programs(tmp_path, monkeypatch):
    program = (
        "import PIL.Image as i, writer_features as w; n = i.MAX_IMAGE_PIXELS; w.fit; assert i.MAX_IMAGE_PIXELS == n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    path = save("g4.tif", BITONAL, tmp_path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert read_pixels(path).shape == BITONAL.shape and Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.parametrize("step", ["pages.reading._to_array", "extraction.preparation.adaptive"])
def test_lack_of_memory_is_named(step, pages, tmp_path, monkeypatch):
    monkeypatch.setattr(f"writer_features.{step}", lambda *_: np.empty(2**60, np.uint8))
    with pytest.raises(wf.WriterFeaturesError, match="not enough memory"):
        wf.binarize(pages / "test/generated-010/page-1.png", tmp_path)


def test_a_heic_file_is_read_at_its_primary_image(tmp_path):
    images = pillow_heif.from_pillow(Image.new("RGB", (64, 64), "white"))
    images.add_from_pillow(Image.new("RGB", (96, 64), "black"))
    images.save(tmp_path / "page.heic", primary_index=1)
    assert read_pixels(tmp_path / "page.heic").shape == (64, 96)
