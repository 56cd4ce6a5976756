"""The colours. Text names only ANSI colours, and each theme says what those look like."""

from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme


def _pair(
    name: str, *, dark: bool, panel: str, rule: str, cursor: str, colours: str
) -> tuple[Theme, TerminalTheme]:
    background, red, green, yellow, blue, magenta, cyan, text, muted = colours.split()
    theme = Theme(
        name=name,
        dark=dark,
        primary=blue,
        secondary=cyan,
        accent=magenta,
        success=green,
        warning=yellow,
        error=red,
        foreground=text,
        background=background,
        surface=background,
        panel=panel,
        variables={
            "border": blue,
            "border-blurred": rule,
            "block-cursor-blurred-background": cursor,
            "text-muted": muted,
            "footer-background": panel,
            "footer-key-foreground": blue,
            "scrollbar": rule,
            "scrollbar-background": background,
            "scrollbar-background-hover": background,
            "scrollbar-background-active": background,
        },
    )
    rgb = [tuple(Color.parse(colour).get_truecolor()) for colour in colours.split()]
    ansi = [(r, g, b) for r, g, b in rgb]
    return theme, TerminalTheme(ansi[0], ansi[7], ansi[:8], [ansi[8], *ansi[1:8]])


DARK, DARK_ANSI = _pair(
    "sage-dark",
    dark=True,
    panel="#1f2533",
    rule="#394259",
    cursor="#28334d",
    colours="#141821 #f47c87 #8fd19e #e8c170 #7aa7f7 #c39bf5 #6fcfdc #d5dbe8 #838da5",
)
LIGHT, LIGHT_ANSI = _pair(
    "sage-light",
    dark=False,
    panel="#e8ebf1",
    rule="#bcc3d1",
    cursor="#dbe6fb",
    colours="#fbfbfd #c0283a #1c7a3b #946200 #2458c5 #7d3cc8 #0b7285 #232834 #646d80",
)
