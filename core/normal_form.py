"""ConceptNet's normal form of a text (conceptnet5, nodes.py).

Unlike `terms.make_concept_uri`, which names loaded terms, it drops punctuation and English
articles.
"""

ARTICLES = ("a", "an", "the")


def tokenize_like_conceptnet(text: str, language: str) -> list[str]:
    """Split `text` in `language` into lowercase words: `St. Louis` gives `st` and `louis`."""
    # Imported lazily, because an exact match needs no tokenization.
    from wordfreq.preprocess import preprocess_text
    from wordfreq.tokens import simple_tokenize

    text = text.replace("_", " ")
    try:
        preprocessed = preprocess_text(text, language)  # type: ignore[arg-type]
    except ValueError:  # a graph may have language codes of its own
        preprocessed = preprocess_text(text, "und")  # type: ignore[arg-type]
    return simple_tokenize(preprocessed)


def strip_articles(words: list[str], language: str) -> list[str]:
    """Remove articles and a leading `to` from `words` if `language` is English and any remain."""
    if language != "en":
        return words
    content_words = [word for word in words if word not in ARTICLES]
    return (content_words[1:] if content_words[:1] == ["to"] else content_words) or words


def make_conceptnet_uri(text: str, language: str) -> str:
    """Return the URI that ConceptNet gives to `text` in `language`."""
    words = strip_articles(tokenize_like_conceptnet(text, language), language)
    return f"/c/{language}/{'_'.join(words)}".rstrip("/")
