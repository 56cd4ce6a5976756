"""Say which protections are in force."""

from ...system import landlock
from ...system.kernel import LINUX
from ...values import sandbox
from ...values.settings import Settings


def in_force(settings: Settings) -> tuple[str, ...]:
    caps = {
        f"{settings.max_memory_mb} MB of memory": settings.max_memory_mb,
        f"{settings.max_processes} processes": settings.max_processes,
        f"{settings.max_disk_mb} MB in the working folder": settings.max_disk_mb,
    }
    protections = [
        "a process and a temporary folder for each call or session",
        "a filtered environment",
    ]
    protections += [f"a sampled cap of {text}" for text, cap in caps.items() if cap]
    protections.append(
        "no descendant outlives its call or session"
        if LINUX
        else "the worker's process group is killed; a process that detaches itself survives"
    )
    return (*protections, *of_sandbox(settings))


def of_sandbox(settings: Settings) -> tuple[str, ...]:
    if sandbox.in_force(settings) == "off":
        reason = "" if settings.sandbox == "off" else f", as {sandbox.NO_LANDLOCK}"
        return (f"no sandbox{reason}: code has the user's files and network",)
    if settings.sandbox == "guarded":
        opened = {"read": settings.sandbox_read, "write": settings.sandbox_write}
        return (
            f"guarded (Landlock ABI {landlock.abi()}): code can't read or change the hidden files "
            "of the user's home, nor read other processes; it has all other files and the network",
            *(
                f"code may also {verb} all of these, hidden files too: {', '.join(paths)}"
                for verb, paths in opened.items()
                if paths
            ),
        )
    return (
        f"strict sandbox: Landlock ABI {landlock.abi()} and seccomp; no network, no other process",
        "reads: " + ", ".join(["Sage's installation", "system files", *settings.sandbox_read]),
        "writes: " + ", ".join(["its own folder", "/dev/shm", *settings.sandbox_write]),
    )
