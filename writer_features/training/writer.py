"""Train the network that a pipeline uses to tell writers apart."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from writer_features.errors import SettingsError
from writer_features.pages.page import Page
from writer_features.settings import Settings
from writer_features.stages.run import Run
from writer_features.training.loop import Trained, train
from writer_features.training.outline import outline_task
from writer_features.training.patches import patches_task


def train_writer(datasets: Sequence[Sequence[Page]], out: Path, settings: Settings, run: Run) -> Trained:
    """The source `network` if the settings name it, else `outline`.

    Equal labels in two datasets are taken for different people.
    """
    if {"network", "outline"} <= set(settings.sources):
        raise SettingsError("The setting 'sources' names both network and outline. Train one at a time.")
    prefixes = [f"{number}/" for number in range(len(datasets))] if len(datasets) > 1 else [""]
    pages = [
        replace(page, writer=page.writer and prefix + page.writer)
        for prefix, own in zip(prefixes, datasets, strict=True)
        for page in own
    ]
    if "network" in settings.sources:
        task, schedule = patches_task(pages, settings, run), settings.train.writer
        return train(task, schedule, out, seed=settings.seed, device=settings.device)
    task = outline_task(pages, settings, run)
    return train(task, settings.train.outline, out, seed=settings.seed, device=settings.device)
