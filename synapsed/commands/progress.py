"""A progress bar on stderr. Importing rich takes a while, so import this only when waiting."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from synapsed.commands.output import notice


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[str, int], None]]:
    """Yields a function to call with what is being counted, and how many of those are left."""
    notice(title)
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task("", total=None)
        totals: dict[str, int] = {}

        def show(unit: str, left: int) -> None:
            total = totals[unit] = max(left, totals.get(unit, 0))
            progress.update(task, description=unit, total=total or None, completed=total - left)

        yield show
