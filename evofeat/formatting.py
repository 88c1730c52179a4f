"""Formatting of values for messages."""

from collections.abc import Iterable


def format_items(items: Iterable[object], limit: int = 8) -> str:
    """Join `items` with commas, quoting strings and eliding the middle of more than `limit`."""
    texts = [repr(str(item)[:80]) if isinstance(item, str) else str(item) for item in items]
    if len(texts) > limit:
        texts[limit - 2 : -1] = [f"... ({len(texts) - limit + 1:,} more)"]
    return ", ".join(texts)
