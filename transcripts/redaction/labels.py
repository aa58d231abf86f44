"""Detects a secret beside its name where there is no plain assignment: in pairs, defaults, setters, markup and prose.

Most of these forms also occur with harmless values, so they accept only a value that `is_secret_like`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from transcripts.redaction.credentials import classify_name, is_secret_like, iter_named_secrets
from transcripts.redaction.matchers import RuleResult
from transcripts.redaction.values import SensitiveValue

_QUOTED = (
    r"""[bNE@]?(?:"{2}(?=")|'{2}(?='))?"""
    r"""(?:"([^"\n]{1,2048}+)"|'([^'\n]{1,2048}+)'|`([^`\n]{1,2048}+)`|[“‘]([^”’\n]{1,256}+)[”’])"""
)
_UNQUOTED = r"""((?:[^\s"'`<|,;&]|[;&](?!\w++=)|,(?![\w-]*+[,=]|\s)){1,1024})(?<![.,;:)\]}])"""
_VALUE = rf"(?:{_QUOTED}|\*\*([^\s*]{{1,256}}+)\*\*|{_UNQUOTED})"
_ELEMENT_TEXT = r"\s{0,64}+(?:<!\[CDATA\[)?([^\s<\]]{1,2048}+)\s{0,64}+[<\]]"
_SPACE = r"\s{0,64}+"
_LINE_END = r"(?=[ \t]*+(?:[\r\n]|$))"
_QUALIFIER = (
    r"(?: (?i:for|of|to|on|in|from|I|we|you|(?:is |was )?(?:generated|created|used))(?: [^\s:]{1,64}+){1,5}?"
    r"| ?[(\[][^)\]\n]{1,40}+[)\]]| #?\d{1,2}(?=:))?"
)
_VERB = (
    r"(?:is|was|are|'s|be|as|to|reads|remains|est|es|ist|lautet"
    r"|(?:is |was |has been |should |will |must |got )?(?:be|set to|changed to|reset to|updated to|rotated to))"
)
_NAME_FIELD = r"(?i:name|key|id|header|field|label|variable|type)"
_VALUE_FIELD = r"\b(?i:(?:parameter|default|string)?_?value|val|default|content|text)"

_NAME_SUFFIX = re.compile(r"[\w-]{1,32}+")
_REVERSED_NAME_PREFIX = re.compile(r"([\w-]*+)( [A-Za-z]{2,16}+)?")
_PRECEDING_VALUE_FIELD = re.compile(
    rf"""{_VALUE_FIELD}["']? ?[:=] ?{_VALUE},?\s{{1,64}}+["']?{_NAME_FIELD}["']? ?[:=] ?["']?[\w.]*$"""
)
_PRECEDING_STATEMENT = re.compile(rf"(?<!\S){_VALUE} (?:as|is|for) (?:the|my|your|our|its|a) (?:\w+ ){{0,2}}$")


class _Form(NamedTuple):
    after: re.Pattern[str]  # matches from the end of the name; its last group is the value
    before: re.Pattern[str] | None  # must match the text that precedes the name
    accepts_words: bool  # whether the form is unambiguous, so that the value can be a plain word


def _build_form(after: str, before: str = "", *, accepts_words: bool = False) -> _Form:
    return _Form(re.compile(after), re.compile(rf"(?:{before})\Z") if before else None, accepts_words)


_FORMS = (
    # Sibling fields: `name: X` then `value: v`, in YAML, JSON, XML or HCL.
    _build_form(
        rf"""["']?(?:(?!\b(?:name|key)\b["']? ?[:=]|\}}|/>|\n *- ).|\n(?! *- )){{0,120}}?{_VALUE_FIELD}"""
        rf"""(?:["']? {{0,16}}[:=] ?(?:[|>][-+]?\s{{1,64}}+)?(?![{{\[]){_VALUE}|>{_ELEMENT_TEXT})""",
        rf"""(?:{_NAME_FIELD}["']? {{0,16}}[:=>] ?|variable )["']?[\w./:]{{0,40}}""",
        accepts_words=True,
    ),
    _build_form(rf"""["'][^<>\n]{{0,80}}+>{_ELEMENT_TEXT}""", r"""(?:name|key)=["'][\w.]{0,40}""", accepts_words=True),
    _build_form(rf":?(?:</\w{{1,16}}>{_SPACE}){{1,2}}(?:<\w{{1,16}}[^<>]{{0,80}}+>){{1,2}}{_ELEMENT_TEXT}"),
    _build_form(rf"(?: [^<>]{{1,200}}+)?>{_ELEMENT_TEXT}", r"<(?:\w+:)?"),
    _build_form(rf'"\r?\n\r?\n(\S{{1,2048}}+){_LINE_END}', 'form-data; name="', accepts_words=True),
    # The new value of a change, as Terraform writes it. The old value is an ordinary assignment.
    _build_form(rf"""["']? {{0,32}}+[:=] ?\S{{1,256}}+ (?:->|=>|→) {_QUOTED}""", accepts_words=True),
    _build_form(rf"{_QUALIFIER}(?: was| has been)?(?: [a-z]{{3,8}}ed)? from \S{{1,256}}+ to {_VALUE}"),
    # Defaults and setters in code.
    _build_form(
        rf"""["'],{_SPACE}(?:default ?= ?)?{_QUOTED}""",
        r"""(?i:env|environ\.get|setdefault|property|variable|define|header|fetch|config|\.put|\.set)\(\s*["'][\w.]*""",
        accepts_words=True,
    ),
    _build_form(
        rf"""["']?[)\]]? ?(?:\|\|=?|\?\?=?|\?:|or|(?<=\) )\{{|\.(?:unwrap_or|orElse|getOrElse)\(|\| ?default\()"""
        rf" ?{_QUOTED}",
        accepts_words=True,
    ),
    _build_form(r":?[-=:]([^\s{}$]{1,256}+)\}", r"\$\{[\w.]{0,40}", accepts_words=True),
    _build_form(
        rf"(?:\[\d*\]|\??: ?[\w&.\[\]<>| ']{{1,32}}?| string)? ?:?= ?"
        r"(?:(?:new )?(?:Secret\w*|String(?:::from)?|\[\]byte)\("
        rf"|Field\((?:default=)?)?{_QUOTED}",
        accepts_words=True,
    ),
    _build_form(rf"""["']?\)?(?:\.(?:fill|type|send_?[kK]eys))?\({_SPACE}{_QUOTED}"""),
    _build_form(rf"""["'],[^()\n]{{0,80}}?default ?= ?{_QUOTED}"""),
    _build_form(rf"""["']? ?[:=] ?(?:new )?(?![\w.]{{0,40}}?(?i:get|env|read|load))[\w.:]{{1,40}}+\({_QUOTED}"""),
    _build_form(rf"""["']?\]? ?(?:[=!]==?|=(?: ?[(\\])?(?=\r?\n)){_SPACE}{_QUOTED}"""),
    # SQL, Dockerfiles and configuration directives.
    _build_form(rf"[ (]{_QUOTED}", r"(?i:with|encrypted|login|user \S+|role \S+|define) ", accepts_words=True),
    _build_form(rf" {{1,16}}{_VALUE}{_LINE_END}", r"(?:ENV|ARG|setenv|SetEnv|setx) ", accepts_words=True),
    _build_form(rf"(?: \d|: (?:&|!!?)[\w-]{{1,32}}+) {_VALUE}{_LINE_END}"),  # a Cisco type; a YAML anchor or tag
    # A value on the next line.
    _build_form(
        rf"""(?:\.txt|\}})?["']?(?: ?\| ?base64 -[\w-]{{1,8}})?\r?\n{_VALUE}{_LINE_END}""",
        r"""echo "?\$\{?|printenv |cat [\w./~-]{0,56}|\{\.data\.""",
    ),
    _build_form(rf"""["']?\r?\n{_SPACE}- {_VALUE}{_LINE_END}""", r"""- ["']?"""),
    _build_form(
        rf"""["'*]{{0,2}}{_QUALIFIER}(?: is)? ?[:=]\**(?: [|>][-+]?)? *\r?\n"""
        rf"""{_SPACE}(?:```\w*\n|- )?{_VALUE}{_LINE_END}"""
    ),
    _build_form(rf": [|>][-+]?\r?\n{_SPACE}(\S{{1,2048}}+){_LINE_END}", accepts_words=True),
    # Statements and labels.
    _build_form(rf"{_QUALIFIER} (?:is|was|to):? {_QUOTED}", r"\b(?i:my|our|the|your|new) ", accepts_words=True),
    _build_form(rf"[`*]{{0,2}}{_QUALIFIER} ?(?i:{_VERB})(?: now| still| just| currently)?:? {_VALUE}"),
    _build_form(rf"""[`*"']{{0,2}}{_QUALIFIER} ?[:=：]\*{{0,2}}[ \t]{{0,32}}+{_VALUE}"""),
    _build_form(r"""[: ]{0,2}["']\s{1,64}+send (?:-- )?"([^"\\\n]{1,256}+)""", r"expect .{0,40}", accepts_words=True),
    # Pairs and columns.
    _build_form(rf"""["'],{_SPACE}{_QUOTED}"""),
    _build_form(
        rf"[`*]{{0,2}}[ \t]{{0,64}}+(?:(?:[|│,→–—]|-+>|=>|\?=|<-|- |\.{{3,64}}+)"
        rf"[ \t]{{0,64}}+|(?<=[ \t])(?!-)){_VALUE}"
    ),
)


def match_labeled_value(text: str, offset: int) -> RuleResult:
    """Return the secrets beside the name that has a trigger at `offset`."""
    suffix = _NAME_SUFFIX.match(text, offset)
    prefix = _REVERSED_NAME_PREFIX.match(text[max(0, offset - 64) : offset][::-1])
    if not suffix or not prefix:
        return offset, []
    start, end = offset - len(prefix[1]), suffix.end()
    # A name can be two words, such as `API key`.
    names = [name for name in (text[start:end], text[offset - prefix.end() : end]) if classify_name(name)]
    if not names:
        return offset, []
    name = min(names, key=lambda name: classify_name(name) in ("ambiguous", "qualified"))
    before = text[max(0, start - 160) : start]
    for match, accepts_words in _iter_form_matches(text, end, before):
        value = match[group := match.lastindex or 0]
        is_call = match.end(group) == match.end() and value.count("(") > value.count(")")
        if not is_call and (accepts_words or is_secret_like(value)):
            context = match.string[max(0, match.start(group) - 24) : match.start(group)]
            if secrets := list(iter_named_secrets(name, value, context)):
                return end, secrets
    return end, _match_plain_password(text, start)


def _iter_form_matches(text: str, name_end: int, before: str) -> Iterator[tuple[re.Match[str], bool]]:
    context = before[-64:]
    for form in _FORMS:
        if (match := form.after.match(text, name_end)) and (not form.before or form.before.search(context)):
            yield match, form.accepts_words
    if "value" in before.lower() and (match := _PRECEDING_VALUE_FIELD.search(before)):
        yield match, False
    if before.endswith(" ") and (match := _PRECEDING_STATEMENT.search(context)):
        yield match, False


# Labels that `classify_name` does not accept, because they name a secret only in a sentence.
_LOOSE_LABEL = re.compile(
    rf"""(?i:(?<=[a-z]\ )(?<!public\ )(?<!cache\ )(?<!primary\ )(?<!foreign\ )(?<!idempotency\ )(?<!object\ )
        key(?::|\ is:?)\ (?=\S{{12}})
      | (?:log\ ?in|sign\ in|credentials|creds)(?:\ (?:with|as|using|are|is))?:?\ [\w.@-]{{1,64}}+\ ?(?:/|:|\ and\ )\ ?
      | (?:contraseña|mot\ de\ passe|пароль|密码|密碼|密钥|パスワード|비밀번호)\ ?(?:[:：=是は]|es\ |est\ )\ ?
      | (?<=\]):\d{{2,5}}\ [\w.@+-]{{1,128}}+:  # Postfix's sasl_passwd
    )(?=[!-~]){_VALUE}""",
    re.VERBOSE,
)
LOOSE_TRIGGERS = ("key:", "key is", "login", "log in", "sign in", "cred", "contrase", "mot de passe", ":000 ", ":00 ")
NON_ASCII_TRIGGER = re.compile("[Пп]ароль|密[码碼钥]|パスワード|비밀번호")


def match_loose_label(text: str, offset: int) -> RuleResult:
    if not (match := _LOOSE_LABEL.match(text, offset)):
        return offset, []
    value = _ASCII_PREFIX.findall(match[match.lastindex or 0])[0]
    return offset, list(iter_named_secrets("password", value)) if is_secret_like(value) else []


_ASCII_PREFIX = re.compile("[ -~]*")
_OWN_PASSWORD = re.compile(
    r"(?<=\b[Mm]y )pass(?:word|phrase) is (?!(?:wrong|incorrect|correct|invalid|valid|weak|strong|secure|safe|empty"
    r"|short|long|secret|private|different|right|fine|gone|lost|forgotten|\w+ed|\w+ing)\b)([A-Za-z]{5,64}+)(?=[.,!\n]|$)"
    r"|(?i:passphrase)(?: is|:| ?=) ?([a-z]{3,12}+(?: [a-z]{3,12}+){3,5})(?=\n|$)"
)


def _match_plain_password(text: str, start: int) -> list[SensitiveValue]:
    """Match the statements that identify a password made of plain words."""
    match = _OWN_PASSWORD.match(text, start)
    return [SensitiveValue("secret", match[1] or match[2], "is ")] if match else []
