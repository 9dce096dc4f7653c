"""20 Newsgroups posts without their headers, signatures and quotes, which give the group away.

The 2024 paper removes them with scikit-learn, which does so only for its own download. This gives the same texts.
"""

from __future__ import annotations

from tadl.lazy import pd

WITH_HEADERS = 0.9  # the share of posts with a subject line, above which a copy still has its headers
QUOTE_STARTS = (">", "|", "In article", "Quoted from")
ATTRIBUTIONS = ("writes in", "writes:", "wrote:", "says:", "said:")


def bodies(posts: pd.Series) -> pd.Series:
    # A copy that has lost its headers already would lose its first paragraph too.
    if posts.str.contains("Subject:").mean() > WITH_HEADERS:
        posts = posts.map(lambda post: post.partition("\n\n")[2])
    return posts.map(_without_signature).map(_without_quotes)


def _without_signature(post: str) -> str:
    """A signature follows the last line that is blank or holds only hyphens."""
    lines = post.strip().split("\n")
    breaks = [number for number, line in enumerate(lines) if number and not line.strip().strip("-")]
    return "\n".join(lines[: breaks[-1]]) if breaks else post


def _without_quotes(post: str) -> str:
    def is_quote(line: str) -> bool:
        return line.startswith(QUOTE_STARTS) or any(words in line for words in ATTRIBUTIONS)

    return "\n".join(line for line in post.split("\n") if not is_quote(line))
