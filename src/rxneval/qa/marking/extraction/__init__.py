"""Extracting the chosen letters from a reply. The rules give an answer only when it is certain."""

from rxneval.qa.marking.extraction.rules import (
    announces_answer,
    extract_answer,
    is_refusal,
    visible_text,
)

__all__ = ["announces_answer", "extract_answer", "is_refusal", "visible_text"]
