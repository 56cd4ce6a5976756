"""Colours for what is typed. They are the terminal's own, so they suit light and dark themes."""

import functools
import re
from collections.abc import Callable

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.lexers import Lexer, PygmentsLexer
from prompt_toolkit.styles import Style

from .entries import code_of

STYLE = Style.from_dict(
    {
        "prompt": "ansiblue bold",
        "prompt-continuation": "ansiblue",
        "command": "ansicyan bold",
        "auto-suggestion": "ansibrightblack italic",  # Without colour, it still isn't typed text.
        "matching-bracket.cursor": "bg:default ansicyan bold underline",
        "matching-bracket.other": "bg:default ansicyan bold underline",
        "bottom-toolbar.mode": "bold",
        "bottom-toolbar.signature": "noreverse ansicyan",
        "pygments.keyword": "ansigreen bold",
        "pygments.operator.word": "ansigreen bold",
        "pygments.name.builtin": "ansigreen",
        "pygments.name.function": "ansiblue",
        "pygments.name.class": "ansiblue bold",
        "pygments.name.decorator": "ansimagenta",
        "pygments.literal.string": "ansiyellow",
        "pygments.literal.number": "ansicyan",
        "pygments.comment": "ansibrightblack italic",
    }
)


@functools.cache
def code_lexer() -> Lexer:
    """Compiling the patterns is slow, so it waits until the first prompt is up."""
    from pygments.lexer import inherit
    from pygments.lexers.python import PythonLexer
    from pygments.token import Name, Number, Operator

    class SageLexer(PythonLexer):
        tokens = {  # noqa: RUF012
            "root": [
                (r"^(?:%%?time\b|sage:|\.\.\.\.:)", Name.Decorator),
                (r"\d+(?=\.\.)", Number.Integer),
                (r"\.\.+|\?", Operator),
                inherit,
            ]
        }

    return PygmentsLexer(SageLexer)


class EntryLexer(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        code = code_of(document.text)
        head = document.text.removesuffix(code).split("\n")
        colour_code = code_lexer().lex_document(Document(code)) if code else lambda number: []

        def colour(number: int) -> StyleAndTextTuples:
            fragments: StyleAndTextTuples = []
            if number < len(head):
                command, rest = re.split(r"(?<=\S)(?=\s)|$", head[number], maxsplit=1)
                fragments += [("class:command", command), ("", rest)]
            if number >= len(head) - 1:
                fragments += colour_code(number - len(head) + 1)
            return fragments

        return colour
