"""Has the author written the parts of the datasheet that cannot be computed?"""

from collections.abc import Iterator

from clipset.checks import AuditContext
from clipset.publish.about import DATASHEET
from clipset.records import Finding


def check_card(subject: AuditContext) -> Iterator[Finding]:
    if unwritten := [title for title in DATASHEET if not subject.about.section(title)]:
        path = subject.workspace.project.relative(subject.workspace.about)
        yield Finding(
            check="card",
            level="warn",
            message=f"Datasheet sections not yet written: {', '.join(unwritten)}.",
            fix=f"Write each under its own '## ' heading in {path}.",
        )
    else:
        yield Finding(check="card", level="pass", message="Every datasheet section is written.")
