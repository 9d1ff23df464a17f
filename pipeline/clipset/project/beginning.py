"""What to do next in a dataset that has no task and no question yet."""

from clipset.errors import ClipsetError
from clipset.project.paths import Workspace


def ways_to_ask(name: str, *, with_find: bool = True) -> str:
    """The commands that lead from footage to questions, one on each line."""
    steps = {
        f"find {name}": "pick clips from long videos (optional)",
        f"write {name} --author YOU": "write questions, and review drafts",
        f"draft {name} --count 20 --model M --base-url URL": "have a model draft some",
        f"derive {name} first --events FILE --count 20": "derive some from labelled spans",
    }
    width = max(map(len, steps))
    lines = [f"  clipset {command:<{width}}  # {purpose}" for command, purpose in steps.items()]
    return "\n".join(lines if with_find else lines[1:])


def asks_only_written(workspace: Workspace) -> bool:
    """Whether written.csv is the only place from which the dataset's questions can come."""
    dataset = workspace.dataset
    is_asked = any(source.asks for source in dataset.sources.values())
    return not (dataset.tasks or workspace.questions or is_asked)


def no_questions_yet(name: str) -> str:
    return (
        f"{name} has no questions yet. Make some with these commands, or add `tasks` in "
        f"params.yaml:\n{ways_to_ask(name)}"
    )


def require_questions(workspace: Workspace) -> None:
    """Refuse to go on if no question was ever made. No file is read."""
    if asks_only_written(workspace) and not workspace.written.exists():
        raise ClipsetError(no_questions_yet(workspace.name))
