"""Hints and notes speak of a client's arguments. At the prompt they name the REPL's commands."""

import re

_REWORDINGS = [
    (re.compile(pattern), text)
    for pattern, text in (
        (r"timeout_seconds may be up to (\d+(?:\.\d+)?)", r":timeout N allows longer, up to \1 s"),
        (r"With background=true it may be", "A job (:bg) may take"),
        (r'background=true or on_timeout="background"', ":bg, or Ctrl-Z while it runs,"),
        (r"sage_job waits for or cancels a job", ":wait follows a job, and :cancel ends one"),
        (r"sage_job then fetches", ":wait then shows"),
        (r"pass both the same `session`", "enter both after :session NAME"),
        (r"pass (?:it|its folder) as `cwd`", "enter :cd FOLDER"),
        (r" \(for `run`, [^)]*\)", ""),
        (r"pass `cwd`", "enter :cd FOLDER"),
        (r"a file in `cwd`", "a file, after :cd FOLDER"),
        (r"close one with sage_session", "end one with :close NAME"),
        (
            r"`?\bsage_session\b\W+(?:s |with )?(?:action\W+)?(undo|fork|export|close)[\"'`)]*",
            r":\1",
        ),
        (r"`?\bsage_session\b`?", ":session"),
        (r"`?\bsage_job\b`?", ":wait"),
        (r"`?\bsage_help\b`?", ":help"),
        (r"`?\bsage_check\b`?", ":claim"),
        (r"`?\bsage_map\b`?", ":map"),
        (r"`?\bbackground=true\b`?", ":bg"),
        (r"`cwd`", ":cd FOLDER"),
    )
]


def reworded(advice: str) -> str:
    for pattern, text in _REWORDINGS:
        advice = pattern.sub(text, advice)
    return advice
