"""The class `Collection`: upkeep, and the user's edits."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Unpack

from writer_features.collection import edits
from writer_features.collection.database import Database
from writer_features.collection.overview import Hands, read_overview
from writer_features.collection.summary import Summary, summarize_collection
from writer_features.errors import CollectionError
from writer_features.pages.sample import Box
lazy from writer_features.api.opening import Opened, open_collection, refit
lazy from writer_features.api.options import GivenModel, Options, Rectangle
lazy from writer_features.api.searching import cluster
lazy from writer_features.collection.boxes import move_box, undo
lazy from writer_features.collection.store import Store


class Collection:
    """Upkeep of a collection, and your own word on its hands.

    Parameters
    ----------
    folder : str or Path
        As it was given to `index`.
    """

    def __init__(self, folder: str | Path) -> None:
        self._database = Database(folder)

    @cached_property
    def store(self) -> Store:
        return Store(self._database)

    def info(self) -> Summary:
        """Its counts, its model, and the pages that cannot be searched."""
        return summarize_collection(self._database)

    def pages(self) -> dict[str, str | None]:
        """The writer of each page, by its name."""
        with self._database.reading() as held:
            return {sample.name: sample.writer for sample in held.pages()}

    def remove(self, names: Sequence[str]) -> None:
        """Remove these pages, and the collection's copies of their files."""
        self.store.remove(names)

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        """Set the writer of pages, by their names. None is no writer. `index` never changes these labels."""
        edits.relabel(self._database, writers)

    def hands(self, **options: Unpack[Options]) -> Hands:
        """As last clustered and edited. They are clustered first if the pages or their labels have changed."""
        with self.store.reading() as held:
            overview = read_overview(held)
        return overview.hands() if overview.is_clustered else cluster(self.store.folder, **options)

    def name(self, hand: int, name: str | None) -> int:
        """Give all samples of a hand this writer, or none. A hand that has the name already takes them in.

        Returns
        -------
        int
            The hand that they are now in.
        """
        return edits.name_hand(self._database, hand, name)

    def merge(self, hands: Sequence[int]) -> int:
        """Make these hands one. It has the first's identifier, which is returned, and the first name among them."""
        return edits.merge_hands(self._database, hands)

    def move(
        self,
        names: str | Sequence[str],
        to: int | None = None,
        *,
        region: Rectangle | None = None,
        **options: Unpack[Options],
    ) -> int:
        """Move samples out of their hands.

        Parameters
        ----------
        names : str or sequence of str
            Of pages, or of their other hands.
        to : int, optional
            The hand that they join. The default is a new one.
        region : (x, y, width, height), optional
            Move only this part of one page, which becomes a sample of its own.

        Returns
        -------
        int
            The hand that they are now in.
        """
        names = [names] if isinstance(names, str) else names
        self._database.check_writable()
        self.hands(**options)
        if region is None:
            return edits.move_samples(self._database, names, to)
        if len(names) != 1:
            raise CollectionError("A region is moved out of one page at a time.")
        return move_box(self.store, names[0], Box(*region), to, *self._open(options)[1:])

    def note(self, text: str | None, *, page: str | None = None, hand: int | None = None) -> None:
        """Set the note on a sample or on a hand. An empty text removes it."""
        edits.write_note(self._database, text, page=page, hand=hand)

    def undo(self, **options: Unpack[Options]) -> str:
        """Take back the last of `name`, `merge`, `move`, `note` and `relabel`, and say which that was."""
        self._database.check_writable()
        return undo(*self._open(options))

    def refit(self, model: GivenModel | None = None, **options: Unpack[Options]) -> Summary:
        """Encode every page anew.

        Parameters
        ----------
        model : Model, str or Path, optional
            Without it, one is fitted on the collection's pages.

        Returns
        -------
        Summary
        """
        refit(self.store, model, options)
        return self.info()

    def _open(self, options: Options) -> Opened:
        return open_collection(self.store, options)
