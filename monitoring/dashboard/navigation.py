"""The top bar's sections, and the pages within each."""

from typing import NamedTuple


class Link(NamedTuple):
    title: str
    views: tuple[str, ...]
    """The view that it links to, followed by the views that belong under it."""

    @property
    def view(self) -> str:
        return f"dashboard:{self.views[0]}"


class Section(NamedTuple):
    title: str
    links: tuple[Link, ...]

    @property
    def views(self) -> list[str]:
        return [view for link in self.links for view in link.views]


SECTIONS = (
    Section(
        "Triggers",
        (
            Link("Overview", ("overview", "trigger", "fire", "backfill", "rotate_token")),
            Link("Calendar", ("calendar",)),
        ),
    ),
    Section(
        "Jobs",
        (
            Link("All jobs", ("jobs", "job", "run", "add_trigger")),
            Link("Pipeline", ("pipeline",)),
            Link("Grid", ("grid",)),
            Link("Sources", ("sources", "source")),
        ),
    ),
    Section(
        "History",
        (
            Link("Executions", ("executions", "execution", "resolve", "rerun", "failed_rows")),
            Link("Ledger", ("ledger",)),
            Link("Approvals", ("approvals",)),
            Link("Dead letters", ("dead_letters",)),
        ),
    ),
    Section("System", (Link("Workers", ("workers", "hold")), Link("Pools", ("pools",)))),
)
