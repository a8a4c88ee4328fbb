"""How a memory's code has fared, in lines for people."""

from collections.abc import Iterator
from typing import Any


def anchor_lines(anchor: Any) -> Iterator[str]:
    """Nothing for a note that is about no code."""
    status, reason = anchor["status"], anchor.get("reason", "")
    if status == "unchecked" and not reason:
        return
    yield f"    [{status}] {reason}".rstrip()
    details = [f"Now at {anchor['scope_path']}"] if "moved_from" in anchor else []
    details += [f"Perhaps {candidate}" for candidate in anchor.get("candidates", ())]
    if commit := anchor.get("commit"):
        details.append(
            f"{commit['id'][:10]} {commit['date']} {commit['author']}: {commit['subject']}"
        )
    details += anchor.get("diff", "").splitlines()
    for dependency in anchor.get("dependencies", ()):
        details += (f"{dependency['scope_path']}", *dependency.get("diff", "").splitlines())
    yield from (f"      {line}" for line in details)
