"""DATE's WordPiece vocabulary, and the odds with which its random generator draws each token."""

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from tadl.messages import TadlError
from tadl.storage.hub import Pretrained
from tadl.text.language import OTHER, frequencies

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
BERT = "google-bert/bert-base-uncased"
# Bounds on a token's frequency, so that any token may be drawn and none, such as "the", is drawn all the time.
LEAST_FREQUENCY, MOST_FREQUENCY = 2e-7, 1e-3


def choose(name: str, texts: list[str], languages: list[str]) -> Tokenizer:
    if name == "wordpiece" or (name == "auto" and languages != ["en"]):
        return learn_wordpiece(texts)
    tokenizer = Pretrained.pin(BERT if name in ("auto", "bert") else name).tokenizer()
    if any(tokenizer.token_to_id(token) is None for token in SPECIAL):
        raise TadlError(f"model.tokenizer={name} lacks BERT's special tokens. Use auto, bert or wordpiece.")
    return tokenizer


def learn_wordpiece(texts: list[str]) -> Tokenizer:
    normalizer = normalizers.BertNormalizer(strip_accents=False)

    def tokenizer(vocabulary: dict[str, int]) -> Tokenizer:
        built = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]", max_input_chars_per_word=500))
        built.normalizer, built.pre_tokenizer = normalizer, pre_tokenizers.BertPreTokenizer()
        return built

    # The trainer numbers "##" pieces in hash order and breaks ties by number: naming them makes it repeatable.
    letters = sorted(set(normalizer.normalize_str("".join(set().union(*texts)))) - {" "})
    pieces = [*SPECIAL, *(f"##{letter}" for letter in letters)]
    learner = tokenizer({})
    learner.train_from_iterator(
        texts, trainers.WordPieceTrainer(min_frequency=2, special_tokens=pieces, show_progress=False)
    )
    return tokenizer(learner.get_vocab())


def replacement_odds(tokenizer: Tokenizer, languages: list[str]) -> np.ndarray:
    """The square root of each token's frequency in the languages at large; with no language, even odds.

    Plausible replacements teach the model which common words normal text lacks, and not only which are rare.
    """
    frequency = LEAST_FREQUENCY + token_frequencies(tokenizer, languages).clip(max=MOST_FREQUENCY)
    frequency[[tokenizer.token_to_id(token) for token in SPECIAL]] = 0
    return np.sqrt(frequency)


def token_frequencies(tokenizer: Tokenizer, languages: list[str]) -> np.ndarray:
    """How often each token occurs, for a word of text in the languages at large."""
    frequency = np.zeros(tokenizer.get_vocab_size())
    for known in (frequencies(language) for language in languages if language != OTHER):
        encodings = tokenizer.encode_batch_fast(list(known), add_special_tokens=False)
        for share, encoding in zip(known.values(), encodings, strict=True):
            for token in encoding.ids:
                frequency[token] += share
    return frequency
