"""What `hands` writes: a report, a table of the lines, and PAGE XML."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from writer_features.datasets.csv_text import to_csv
from writer_features.execution.run import Run
from writer_features.outputs import OutputFolder
from writer_features.pages.sample import Sample
from writer_features.report.images import data_url, encode_jpeg, overview
from writer_features.report.page_xml import page_xml, size_in
from writer_features.report.templating import TEMPLATES
from writer_features.volume.attribution import Volume

LARGEST, SMALLEST, ALL_PICTURES = 1100, 360, 16_000  # Pixels of the longer side. The last is for the root of the pages.


def write_volume(
    out: OutputFolder, volume: Volume, xml_files: Mapping[Sample, str], addresses: Mapping[str, str], run: Run
) -> None:
    samples = {sample.name: sample for sample in xml_files}
    out.write_text("hands.csv", lines_csv(volume))
    for page in volume.pages:
        name, image = xml_files[samples[page.page]], samples[page.page].image
        if not page.regions and out.holds(name):  # The page is skipped now, so the lines of the last run are void.
            page = replace(page, size=size_in(out.path / name))
        if page.size and isinstance(image, Path):
            out.write_text(name, page_xml(page, addresses.get(page.page, image.name)), durable=False, page=page.page)
    out.remove_departed(samples)
    side = int(np.clip(ALL_PICTURES / len(samples) ** 0.5, SMALLEST, LARGEST))
    drawn = run.for_derived_samples().map_each(partial(_picture, side), samples.values(), "Drawing")
    pictures = {sample.name: picture for sample, picture in drawn}
    out.write_text("hands.html", TEMPLATES.get_template("volume.html").render(volume=volume, pictures=pictures))


def lines_csv(volume: Volume) -> str:
    rows: list[list[object]] = [
        ["page", "line", "hand", "confidence", "main_hand", "change", "x", "y", "width", "height", "skipped"]
    ]
    for page in volume.pages:
        for number, line in enumerate(page.regions, 1):
            box = *np.min(line.polygon, axis=0).tolist(), *np.ptp(line.polygon, axis=0).tolist()
            rows.append([page.page, number, line.hand, line.confidence, page.hand, page.change, *box, ""])
        rows += [[page.page, *[""] * 9, page.skipped]] * bool(page.skipped)
    return to_csv(rows, for_excel=True)


def _picture(side: int, sample: Sample) -> str:
    return data_url(encode_jpeg(overview(sample.page, side), quality=60), "jpeg")
