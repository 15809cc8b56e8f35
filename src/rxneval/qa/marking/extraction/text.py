"""Taking the thinking and the markup out of a reply, so that the rules see plain sentences."""

import json
import re
import unicodedata

_THINKING = r"(?:think|thinking|thought|reasoning)"
_THINKING_TAG = re.compile(rf"([<◁\[]/?{_THINKING}[>▷\]])", re.IGNORECASE)
# With no closing tag, "[Reasoning]" only heads a part of the reply. "[THINK]" is Mistral's tag.
_THINKING_HEADING = re.compile(r"\[(thinking|thought|reasoning)\]", re.IGNORECASE)
_ANSWER_HEADING = re.compile(r"^ ?[\[【]((?:final )?answer)[\]】]:?", re.IGNORECASE | re.MULTILINE)
_CHAT_TEMPLATE = re.compile(
    r"\A(?:analysis.*assistantfinal|.*<\|channel\|>final<\|message\|>|assistant:)|"
    r"(?:(?:<[|｜](?!end_of_box)[^<>\s]{1,40}[|｜]>|</s>|<eos>|<end_of_\w+>)\s*){1,5}\Z",
    re.IGNORECASE | re.DOTALL,
)
_SYMBOLS = {r"\\%": "%", r"\^\{?\\circ\}? ?": "°", "−": "-", "’": "'", r"\r": "\n"}
_LATEX_STYLE = re.compile(r"\\(?:text|math|bold|operator)[a-z]*\s?\{([^{}]{0,200})\}")
_MARKED_ANSWER = re.compile(
    r"\\(?:boxed|fbox)\s?\{((?:[^{}]|\{[^{}]{0,80}\}){1,200})\}|"
    r"<answer>([^<]{1,200})</answer>|<\|begin_of_box\|>([^<]{1,200})<\|end_of_box\|>",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"[*`$\u200b-\u200d\ufeff\ufe0f]|\\[()\[\]{},; !]|(?<![A-Za-z0-9])_+|_+(?![A-Za-z0-9])|"
    r"</?(?:b|strong|em|p)>"
)
_LINE_OPENING = re.compile(r"^ ?(?:#{1,6}|[-+•>]|\d{1,2}[.)]) ", re.MULTILINE)
_LOWER_CASE_ANSWER = re.compile(
    r"(\A(?i:option )?|(?i:answer)(?: is|\"?:)(?: option)? ?|答案[是为:]{1,2} ?)"
    r"([(\"]?[a-e](?:(?:, ?| and |、)[a-e]){0,4}[)\"]?|(?=[a-d]{2})a?b?c?d?)(?=[.。}]?\Z)"
)
_ANSWER_FIELD = re.compile(r"(?:(?:final|correct)[_ ]?)?answers?|(?:最终|正确)?答案", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[。!?\n]|(?<!\be\.g)(?<!\bi\.e)\.(?= |$)")
_MAX_SENTENCE_CHARACTERS = 400  # no rule looks further for the end of a sentence

MARK = "⟦"  # stands before what the model put in a box or in answer tags


def visible_text(reply: str, keep_unclosed: bool = False) -> str:
    """Return what lies outside the thinking tags, either of which may be missing.

    A reply that ended by itself with a tag still open may have its answer after that tag.
    """
    if "[/" not in reply:
        reply = _THINKING_HEADING.sub(r"\1:", reply)
    pieces = _THINKING_TAG.split(reply)
    visible: list[str] = []
    is_thinking = False
    for number, piece in enumerate(pieces):
        is_tag = number % 2 == 1
        if not is_tag:
            if not is_thinking:
                visible.append(piece)
            continue
        if "/" in piece and not is_thinking:  # no opening tag, so all text up to here was thinking
            visible.clear()
        is_thinking = "/" not in piece
    if is_thinking and keep_unclosed:
        visible.append(pieces[-1])
    return _CHAT_TEMPLATE.sub("", "\n".join(visible).strip()).strip()


def without_json(text: str) -> str:
    """Reduce a reply that is a JSON object to its one answer field."""
    try:
        fields = json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text), object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return text
    pairs = fields if isinstance(fields, tuple) else ()
    answers = [value for name, value in pairs if _ANSWER_FIELD.fullmatch(name)]
    if len(answers) != 1 or not isinstance(answers[0], str | list):
        return text
    return f"Answer: {answers[0]}"


def plain(text: str) -> str:
    """Return the text without full-width characters, Markdown, LaTeX and blank lines."""
    text = unicodedata.normalize("NFKC", text)
    for written, symbol in _SYMBOLS.items():
        text = re.sub(written, symbol, text)
    text = re.sub(r"(?<=\d)(?:\\[,; ]| )*°", " °", text)
    text = re.sub(r"~~[^~\n]{1,200}~~", "", text)  # struck out
    text = _LATEX_STYLE.sub(r"\1", _LATEX_STYLE.sub(r"\1", text))
    text = _MARKED_ANSWER.sub(lambda m: f" {MARK}{m[m.lastindex or 0].strip()}", text)
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text))
    text = re.sub(rf"({MARK}[A-E] ?(?:,|and|和|、) ?){MARK}", r"\1", text)  # a box for each letter
    text = _ANSWER_HEADING.sub(r"\1:", _LINE_OPENING.sub("", text))
    lines = (line.strip() for line in text.split("\n"))
    return "\n".join(line for line in lines if line.strip("-=|: "))


def with_capital_answer(text: str) -> str:
    """Capitalise a final `(b)` or `Answer: a, c`. Anywhere else, a small letter is a word."""
    text = _LOWER_CASE_ANSWER.sub(lambda m: m[1] + m[2].upper().replace("AND", "and"), text)
    # A whole reply of letters out of order, unless they spell a word.
    if re.fullmatch(r"(?!BAD|CA[BD]|DAB)[A-D]{2,4}", text) and len(set(text)) == len(text):
        return "".join(sorted(text))
    return text


def sentence_before(text: str, position: int) -> str:
    """Return the part of a sentence that comes before `position`."""
    return _SENTENCE_END.split(text[max(0, position - _MAX_SENTENCE_CHARACTERS) : position] + "\0")[
        -1
    ][:-1]


def sentence_after(text: str, position: int) -> str:
    """Return the rest of a sentence, from `position`."""
    return _SENTENCE_END.split(text[position : position + _MAX_SENTENCE_CHARACTERS], maxsplit=1)[0]


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]
