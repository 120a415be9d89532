import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import writer_features as wf
from writer_features.datasets.generated import write_page
from writer_features.errors import PageError
from writer_features.pages.reading import count_frames, read_pixels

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
    assert count_frames(path) == 1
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
