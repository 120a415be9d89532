"""Train the network that a pipeline uses to tell writers apart."""

from collections.abc import Sequence
from dataclasses import replace

from writer_features.errors import SettingsError
from writer_features.execution.run import Run
from writer_features.outputs import OutputFolder
from writer_features.pages.sample import Sample
from writer_features.settings import Settings
from writer_features.sources.network import Network
from writer_features.sources.outline import Outline
from writer_features.training.loop import Trained, train
from writer_features.training.outline import outline_task
from writer_features.training.patches import patches_task


def train_writer(datasets: Sequence[Sequence[Sample]], out: OutputFolder, settings: Settings, run: Run) -> Trained:
    """The source `network` if the settings name it, else `outline`.

    Equal labels in two datasets are taken for different people.
    """
    if {Network.name, Outline.name} <= set(settings.sources):
        raise SettingsError("The setting 'sources' names both network and outline. Train one at a time.")
    prefixes = [f"{number}/" for number in range(len(datasets))] if len(datasets) > 1 else [""]
    pages = [
        replace(page, writer=page.writer and prefix + page.writer)
        for prefix, part in zip(prefixes, datasets, strict=True)
        for page in part
    ]
    if Network.name in settings.sources:
        task, schedule = patches_task(pages, getattr(settings, Network.name), settings, run), settings.train.writer
        return train(task, schedule, out, seed=settings.seed, device=settings.device)
    task = outline_task(pages, settings, run)
    return train(task, settings.train.outline, out, seed=settings.seed, device=settings.device)
