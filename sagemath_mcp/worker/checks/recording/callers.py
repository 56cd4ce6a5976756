"""Read, from the caller's bytecode, what it was doing when a hook was reached.

Compiled code has no frames, so its own uses of an operation seem to come from the caller's line.
"""

from __future__ import annotations

import dis
import functools
from types import CodeType, FrameType, FunctionType

from .catalogue import OTHER_NAMES

_TRUTH_TESTS = ("TO_BOOL", "UNARY_NOT", "COMPARE_OP", "POP_JUMP", "JUMP_IF")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_WATCHERS = "__watchers__"
_JUMPS = frozenset(dis.hasjrel + dis.hasjabs)
# These take equations as conditions, where other code may well ask whether two sides are the same.
_TAKE_CONDITIONS = frozenset(("solve", "assume", "assuming", "region_plot", "implicit_plot"))


def asks_for(operation: str, frame: FrameType) -> bool:
    code, doing = frame.f_code, _doing(frame)
    if operation.startswith("in "):
        return doing == "CONTAINS_OP"
    if operation == "bool" and (doing.startswith(_TRUTH_TESTS) or _extremum(frame)):
        return True
    if operation == "inverse" and doing.startswith(("BINARY_", "UNARY_INVERT")):
        return True
    wanted = (operation, *OTHER_NAMES.get(operation, ()))
    # The watchers of notes stand in for some operators. They are called by their number.
    may_be_power = operation == "inverse" and _WATCHERS in code.co_names
    is_named = any(name in wanted or _name_of(name, frame) in wanted for name in code.co_names)
    if not (is_named or may_be_power):
        return False
    callee = _callee(frame)
    if callee and callee.opname in _ATTRIBUTES:
        return callee.argval in wanted
    return is_named or bool(callee and (callee.argval == _WATCHERS or type(callee.argval) is int))


def use_of_truth(frame: FrameType) -> str:
    """Return max, min, chain, conditions, and, or if; nothing where `bool` was asked for."""
    if not _doing(frame).startswith(_TRUTH_TESTS):
        return _extremum(frame)
    before = [step for step in _steps(frame.f_code) if step.offset <= frame.f_lasti][-5:]
    if any(step.opname in ("SWAP", "ROT_THREE") for step in before):
        return "chain"
    keeps_value = any(step.opname == "COPY" or "OR_POP" in step.opname for step in before[-2:])
    if keeps_value:
        return "conditions" if _TAKE_CONDITIONS & set(frame.f_code.co_names) else "and"
    return "if"


def is_followed_by_arithmetic(frame: FrameType) -> bool:
    names = (dis.opname[byte] for byte in frame.f_code.co_code[frame.f_lasti + 2 :: 2])
    return next(name for name in names if name not in ("CACHE", "CALL")) == "BINARY_OP"


def _extremum(frame: FrameType) -> str:
    """Return max or min if that is being called, under whichever name."""
    callee = _callee(frame)
    name = callee.argval if callee and isinstance(callee.argval, str) else ""
    bound = frame.f_globals.get(name)
    if bound is max or bound is min:
        return str(bound.__name__)
    return name if name in ("max", "min") else ""


def _doing(frame: FrameType) -> str:
    return dis.opname[frame.f_code.co_code[frame.f_lasti]]


def _name_of(name: str, frame: FrameType) -> str:
    bound = frame.f_globals.get(name)
    return bound.__name__ if type(bound) is FunctionType else ""


@functools.lru_cache(maxsize=8)
def _steps(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def _callee(frame: FrameType) -> dis.Instruction | None:
    """Return the step that loaded what is being called: the last to do so below the arguments."""
    if "CALL" not in _doing(frame):
        return None
    depth, loads = 0, []
    at_labels: dict[int, int] = {}
    for step in _steps(frame.f_code):
        depth = at_labels.get(step.offset, depth)
        if step.opcode in _JUMPS:
            at_labels[step.argval] = depth + dis.stack_effect(step.opcode, step.arg, jump=True)
        depth += dis.stack_effect(step.opcode, step.arg, jump=False)
        if step.opname.startswith("LOAD_"):
            loads.append((depth, step))
        if step.offset >= frame.f_lasti and step.opname.startswith("CALL"):
            break
    return next((step for height, step in reversed(loads) if height <= depth + 1), None)
