"""Places in a template that training filled with many words, such as a user's name, as in SLCT (Vaarandi 2003)."""

from collections import Counter, defaultdict
from collections.abc import Collection

from tadl.text.variables import MARK

FEW_VALUES = 8  # a place with no more may be a status or a level, whose value matters
LEAST_NAMES = 5  # words that are enough, if hardly any of them came twice
WORDS_PER_NAME = 2  # or any short line of unknown words would match a template
MOST_TOKENS = 60  # of a line in which names are looked for
ROUNDS = 3  # once one place is open, the lines may agree in all but another
ANY_WORD, ANY_CAPITALS = "*", "**"  # a place of names does not take FAILED

Tokens = tuple[str, ...]


def opened(tokens: Tokens, places: Collection[int]) -> Tokens:
    return tuple(_wildcard(token) if at in places else token for at, token in enumerate(tokens))


def open_places(tokens: Tokens) -> list[int]:
    return [at for at, token in enumerate(tokens) if token in (ANY_WORD, ANY_CAPITALS)]


def patterns_with_names(counts: Counter[Tokens]) -> list[Tokens]:
    """From how often each form occurs, those with a wildcard for each name."""
    counts = Counter({tokens: count for tokens, count in counts.items() if len(tokens) <= MOST_TOKENS})
    for _ in range(ROUNDS):
        if not (names := _places_of_names(counts)):
            break
        merged = Counter[Tokens]()
        for tokens, count in counts.items():
            merged[opened(tokens, names.get(tokens, ()))] += count
        counts = merged
    return [tokens for tokens in counts if open_places(tokens)]


def _places_of_names(counts: Counter[Tokens]) -> dict[Tokens, set[int]]:
    """Forms are compared at each place if they agree elsewhere, apart from words that only they have."""
    spread = Counter(token for tokens in counts for token in set(tokens))
    alike = defaultdict(list)
    for tokens in counts:
        already_open = open_places(tokens)
        loose = {*already_open, *(at for at, token in enumerate(tokens) if spread[token] == 1 and token != MARK)}
        frame, word_count = opened(tokens, loose), len(tokens) - tokens.count(MARK)
        for at, token in enumerate(tokens):
            unknown = len(loose) + (at not in loose)
            if at not in already_open and word_count - unknown >= WORDS_PER_NAME * unknown:
                alike[hash((frame[:at], _wildcard(token), frame[at + 1 :])), at].append(tokens)

    places = defaultdict(set)
    for (_, at), forms in alike.items():
        if len(forms) >= LEAST_NAMES and _are_names(forms, at, counts):
            for tokens in forms:
                places[tokens].add(at)
    return places


def _are_names(forms: list[Tokens], at: int, counts: Counter[Tokens]) -> bool:
    words = Counter[str]()
    for tokens in forms:
        words[tokens[at]] += counts[tokens]
    # A service may have dozens of routes and yet no others, so those that came again are no sign of more.
    variety = sum(count == 1 or not word.startswith("/") for word, count in words.items())
    return variety > FEW_VALUES or variety >= max(LEAST_NAMES, words.total() / 2)


def _wildcard(token: str) -> str:
    return ANY_CAPITALS if token.isupper() or token == ANY_CAPITALS else ANY_WORD
