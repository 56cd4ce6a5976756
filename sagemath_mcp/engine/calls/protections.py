"""Say which protections are in force."""

from ...settings import Settings
from ...system import confine
from ...system.kernel import LINUX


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
    if settings.sandbox != "strict":
        return (*protections, "no sandbox: code has the user's files and network")
    return (
        *protections,
        f"strict sandbox: Landlock ABI {confine.landlock_abi()} and seccomp; no network, no other process",
        "reads: " + ", ".join(["Sage's installation", "system files", *settings.sandbox_read]),
        "writes: " + ", ".join(["its own folder", "/dev/shm", *settings.sandbox_write]),
    )
