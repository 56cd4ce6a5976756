"""Make texts fit a budget, keeping the start and the end of each."""

from collections.abc import Iterable


def fair_share(sizes: Iterable[int], budget: int) -> int:
    """The largest cap that keeps the sum within the budget. What is smaller stays whole."""
    remaining = sorted(sizes, reverse=True)
    while remaining and remaining[-1] * len(remaining) <= budget:
        budget -= remaining.pop()
    return budget // len(remaining) if remaining else 1 << 62


def without_middle(text: str, cap: int, advice: str) -> str:
    """Keep about `cap` characters, and say in the gap how many are missing and how to get them."""
    if len(text) <= cap:
        return text
    start, end = text[: cap // 2], text[len(text) - cap // 2 :]
    missing = len(text) - len(start) - len(end)
    return f"{start}\n[... {missing:,} characters left out. {advice} ...]\n{end}"
