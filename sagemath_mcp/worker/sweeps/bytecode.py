"""Read the caller's functions as steps that are alike in every version of Python."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple

WATCHERS = ("__watchers__", "__watching_")  # The names that notes add to the caller's code.

_PADDING = ("EXTENDED_ARG", "NOP")


class Step(NamedTuple):
    operation: str
    argument: Any  # For a jump, how many steps it goes.
    is_named: bool  # Its argument names a global, an attribute or a module.
    is_joined: bool  # A jump leads here, so the step above need not have come before.


def steps_of(code: CodeType) -> list[Step]:
    instructions = list(dis.get_instructions(code))
    places, count = {}, 0
    for instruction in instructions:
        places[instruction.offset] = count
        if instruction.opname not in _PADDING:
            count += 1
    steps, is_joined = [], False
    for each in instructions:
        is_joined |= each.is_jump_target
        operation, arguments = each.opname.replace("_BORROW", ""), [each.argval]
        if operation in _PADDING:
            continue
        operations = [operation]
        if operation.count("_FAST") == 2:  # Python 3.13 joins two such steps.
            operations = [f"{verb}_FAST" for verb in operation.split("_")[::2]]
            arguments = list(each.argval)
        elif each.opcode in dis.hasjrel or each.opcode in dis.hasjabs:
            arguments = [places.get(each.argval, count) - places[each.offset]]
        elif operation == "BINARY_OP":
            arguments = [each.argrepr]
        elif operation.startswith("INPLACE_"):  # Before Python 3.11.
            operations, arguments = ["BINARY_OP"], [f"{operation}="]
        elif operation == "LOAD_METHOD":
            operations = ["LOAD_ATTR"]
        for operation, argument in zip(operations, arguments):
            steps.append(Step(operation, argument, each.opcode in dis.hasname, is_joined))
            is_joined = False
    return steps


def attributes_after(steps: list[Step], place: int) -> Iterator[str]:
    """Yield b and c, if the step at `place` begins `a.b.c`."""
    for later in range(place + 1, len(steps)):
        if steps[later].operation != "LOAD_ATTR" or steps[later].is_joined:
            return
        yield steps[later].argument


def held_by(function: FunctionType) -> list[object]:
    """Return the values that it has other than by a global name."""
    held: list[object] = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            held.append(cell.cell_contents)
        except ValueError:  # It has no value yet.
            held.append(None)
    return held
