"""The class `Collection`: upkeep, and the user's edits."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Unpack

from writer_features.collection import edits
from writer_features.collection.database import Database
from writer_features.collection.editor import Terms
from writer_features.collection.log import Edit, history
from writer_features.collection.overview import Hands, read_overview
from writer_features.collection.summary import Summary, summarize_collection
from writer_features.errors import CollectionError
from writer_features.pages.sample import Box
lazy from writer_features.api.opening import Opened, open_collection, refit
lazy from writer_features.api.options import GivenModel, Options, Rectangle
lazy from writer_features.api.searching import cluster
lazy from writer_features.collection.passages import move_passage
lazy from writer_features.collection.store import Store
lazy from writer_features.collection.undoing import step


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

    def remove(self, names: Sequence[str], *, replace: bool = False) -> None:
        """Remove these pages, and the collection's copies of their files. That cannot be undone.

        It takes `replace` to remove the last samples of a hand that you have named, or that has a note.
        """
        self.store.remove(names, may_lose=replace)

    def relabel(self, writers: Mapping[str, str | None]) -> None:
        """Set the writer of pages, by their names. None is no writer. `index` never changes these labels."""
        edits.relabel(self._database, writers)

    def hands(self, **options: Unpack[Options]) -> Hands:
        """As last clustered and edited. They are clustered first if the pages or their labels have changed."""
        with self.store.reading() as held:
            overview = read_overview(held)
        return overview.hands() if overview.is_clustered else cluster(self.store.folder, **options)

    def name(self, hand: int, name: str | None, *, replace: bool = False) -> int:
        """Give all samples of a hand this writer, or none.

        If another hand has the name, it takes `replace` to merge this one into it.

        Returns
        -------
        int
            The hand that they are now in.
        """
        return edits.name_hand(self._database, hand, name, Terms(replace))

    def merge(self, hands: Sequence[int], *, replace: bool = False) -> int:
        """Make these hands one, with all their notes. It has the first's identifier, which is returned.

        It has the first name among them. If there is another, it takes `replace` to lose that.
        """
        return edits.merge_hands(self._database, hands, Terms(replace))

    def move(
        self,
        names: str | Sequence[str],
        to: int | None = None,
        *,
        region: Rectangle | None = None,
        replace: bool = False,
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
            Move only this part of one page, which becomes a sample of its own. A region over an earlier passage,
            or with that passage's name, corrects its outline, and without `to` leaves it in its hand.
        replace : bool
            Leave to move a hand's last samples, and so to lose its name or its note.

        Returns
        -------
        int
            The hand that they are now in.
        """
        names = [names] if isinstance(names, str) else names
        self._database.check_writable()
        self.hands(**options)
        if region is None:
            return edits.move_samples(self._database, names, to, Terms(replace))
        if len(names) != 1:
            raise CollectionError("A region is moved out of one page at a time.")
        return move_passage(*self._open(options), name=names[0], box=Box(*region), to=to, terms=Terms(replace))

    def note(self, text: str | None, *, page: str | None = None, hand: int | None = None) -> None:
        """Set the note on a sample or on a hand. An empty text removes it."""
        edits.write_note(self._database, text, page, hand, Terms())

    def history(self) -> list[Edit]:
        """Every `name`, `merge`, `move`, `note` and `relabel`, the oldest first."""
        with self._database.reading() as held:
            return history(held)

    def undo(self, edit: int | None = None, **options: Unpack[Options]) -> str:
        """Take back the last edit, and say which that was. With `edit`, only if it has that identifier."""
        self._database.check_writable()
        return step(*self._open(options), verb="undo", expected=edit).description

    def redo(self, edit: int | None = None, **options: Unpack[Options]) -> str:
        """Make the edit again that was undone last, and say which that was. `edit` is as in `undo`."""
        self._database.check_writable()
        return step(*self._open(options), verb="redo", expected=edit).description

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
