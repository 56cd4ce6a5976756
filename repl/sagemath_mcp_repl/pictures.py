"""Draw a PNG file in the terminals that are known to have a protocol for it."""

import base64
from collections.abc import Mapping
from pathlib import Path

_KITTY_CHUNK = 4096


def inline(path: str, environment: Mapping[str, str]) -> str:
    """Return the escapes that draw the picture, or nothing where only its path can be shown."""
    term, program = environment.get("TERM", ""), environment.get("TERM_PROGRAM", "")
    # A multiplexer inherits its terminal's variables, but doesn't pass pictures on.
    if {"TMUX", "STY", "ZELLIJ"} & environment.keys() or term.startswith(("tmux", "screen")):
        return ""
    try:
        if term in ("xterm-kitty", "xterm-ghostty"):
            return _kitty(Path(path).read_bytes())
        if program in ("iTerm.app", "WezTerm") or (
            not program and environment.get("LC_TERMINAL") == "iTerm2"  # This one survives ssh.
        ):
            return _iterm(Path(path).read_bytes())
    except OSError:  # An old job's picture may have been pruned.
        pass
    return ""


def _kitty(png: bytes) -> str:
    data = base64.b64encode(png).decode()
    escapes = []
    for start in range(0, len(data), _KITTY_CHUNK):
        end = start + _KITTY_CHUNK
        opening = "" if start else "a=T,f=100,q=2,"  # q=2: a reply would arrive as typed keys.
        escapes.append(f"\x1b_G{opening}m={int(end < len(data))};{data[start:end]}\x1b\\")
    return "".join(escapes) + "\n"


def _iterm(png: bytes) -> str:
    return f"\x1b]1337;File=inline=1;size={len(png)}:{base64.b64encode(png).decode()}\a\n"
