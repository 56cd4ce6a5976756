"""Nobody gains a right by sending a request to another Executor."""

from ..values import sandbox
from ..values.settings import Settings, variable_of


def refusal(executors: Settings, clients: Settings) -> str | None:
    if found := excess(executors, clients):
        setting = f"{variable_of('sandbox')}={clients.sandbox}"
        return f"This client has {setting}, and code in that Executor may {found}."
    return None


def excess(theirs: Settings, ours: Settings) -> str | None:
    """Name something that code may do under their settings, but not under ours."""
    if sandbox.in_force(ours) == "off":
        return None
    if sandbox.in_force(theirs) == "off":
        return "run without a sandbox"
    if ours.sandbox == "strict" and theirs.sandbox != "strict":
        return "use ordinary files and the network"
    for verb, paths in (("write", theirs.sandbox_write), ("read", theirs.sandbox_read)):
        for path in paths:
            if not sandbox.allows_all_of(ours, path, to_write=verb == "write"):
                return f"{verb} {path}"
    for name in theirs.pass_environment:
        if name not in ours.pass_environment:
            return f"read the variable {name}"
    return None
