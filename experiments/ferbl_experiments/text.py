"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Return `text` with control characters spelt out, so that it cannot drive the terminal."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
