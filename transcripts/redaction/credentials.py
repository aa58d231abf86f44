"""Detects secrets by the name that they are assigned to: in JSON, headers, URLs, settings and code."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from transcripts.redaction.values import SensitiveValue

type SecretCategory = Literal["password", "token", "cookie", "pin", "phone", "ambiguous", "qualified"]

TRIGGERS = (
    "key",
    "token",
    "secret",
    "pass",
    "pw",
    "auth",
    "cred",
    "cookie",
    "sig",
    "psk",
    "salt",
    "pepper",
    "pin",
    "cvv",
    "cvc",
    "kennwort",
    "senha",
)

# A name is classified by its suffix, so `max_tokens`, `token_count` and `password_file` are not secrets.
_CATEGORY_SUFFIXES: dict[SecretCategory | None, str] = {
    None: r"(page|next|prev|continuation|sync|cursor|cancel|cancellation|resume|eos|bos|pad|unk|sep|mask|stop)_token"
    r"|(public|publishable|primary|foreign|cache|sort|partition|idempotency)_key|(is|has|use|show)_\w+",
    "password": r"[a-z]*(password|passwd|passphrase|passcode|passwort|kennwort|senha)"
    r"|pass_(word|phrase)|secret|\w+_pwd?|psk"
    r"|(db|user|admin|root|smtp|mail|ftp|ssh|redis|mysql|pg|require|store|key|become|proxy|rabbitmq_default)_?pass"
    r"|(root|bind|admin|user)pw|masterauth|secret_(string|value)|password_(confirmation|confirm|hash)",
    "token": r"(api|secret|private|access|auth|signing|encryption|master|license|subscription"
    r"|account|app|client|consumer"
    r"|shared|preshared|session|service|admin|hmac|deploy|application|role|unseal|recovery)_?key|(client_)?key_data"
    r"|secret_key_base|[a-z]+_?token|[a-z]+secret|authorization|credentials?|amz_signature|goog_signature",
    "cookie": r"cookies?",
    "pin": r"pin(_code)?|cvv|cvc",
    "phone": r"(tele)?phone(_number)?|mobile(_number)?",
    "ambiguous": r"token|auth|pwd?|pass|creds|signing|salt|pepper",
}
_NAME_PATTERNS = [(category, re.compile(rf"(?:^|_)(?:{suffix})$")) for category, suffix in _CATEGORY_SUFFIXES.items()]
_ENVIRONMENT_SUFFIX = re.compile(
    r"_(?:prod|production|staging|stage|dev|live|test|old|new|backup|primary|secondary|plain|plaintext|b|base|v)$"
)
# A secret's name with a qualifier after it, such as `TOKEN_GITHUB`, unless that describes it, as `TOKEN_URL` does.
_QUALIFIED_NAME = re.compile(r"(?:(?:^|_)(?:password|secret|api_?key)|^token)((?:_[a-z]+){1,2})$")
_DESCRIPTIVE_WORD = re.compile(
    r"_(?:file|path|dir|ur[il]|endpoint|host|address|id|name|alias|ref|arn|type|version|method|algorithm|hasher|model"
    r"|encoding|header|field|input|prefix|suffix|hint|pattern|regex|re|policy|count|length|limit|usage|ttl|at|expir[a-z]+"
    r"|key|env|var|source|store|manager|reset)s?(?![a-z])"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_AMBIGUOUS_NAME = re.compile(r"[?&](?:key|sig|signature)|[A-Z0-9_]+_KEY")

_PLACEHOLDER = re.compile(
    r"""\$[{(]|\$[a-z_]+$|\$[A-Z_][A-Z0-9_]*$|\{.*\}$|\{\{|<.*>$|\[.*\]$|%\(|%\w+%?$|(?:~|\.\.?)/|/[a-z]+/|https?://
    |.{0,12}(?:\.\.\.|…|\*\*\*)$|\W*$|[A-Z]+(?:_[A-Z]+)+$|(?:_[a-z]+){2,}$|None\W+$
    |[~^>=v]{0,2}\d{1,3}\.\d{1,3}\.[\dx]{1,3}$
    |(?i:(?:\w+-)?your[-_ ]|x{3,}$|(?:true|false|null|none|nil|undefined|yes|no|str|string|text|bytes|int|bool|boolean
      |any|required|optional|redacted|include|omit|same-origin|bearer|basic)$)""",
    re.VERBOSE,
)
_SCHEME = re.compile(r"(?:bearer|basic|token|bot|apikey|key|negotiate) +", re.IGNORECASE)
_COOKIE = re.compile(r"(?:^|; ?)(?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]++=([^;\s]{8,})")

_PIN = re.compile(r"\d{3,8}")
_PHONE = re.compile(r"\+?\(?\d(?:[ ().-]{0,2}\d){6,14}")
# Identifiers, expressions, paths, versions, quantities and algorithm names.
_NOT_SECRET_LIKE = re.compile(
    r"""[A-Za-z]+(?:[-_/'’]+[A-Za-z]+)*[?!*]*|_*[A-Za-z]+\d{0,3}(?:(?:_+|\.|->|::)[A-Za-z_]+\d{0,3})+|[-_@.#].*[a-z]{3}
    |[\w.]+(?:\(.*\)|\(\).*|\[.*)
    |[\w-]+=.*[^=]|v?[\d.,:/TZ+-]+[a-z%]{0,5}
    |\d+(?:[_-][a-z]+)+(?:_\d+)?|password\d|[A-Za-z_]+[)\]]:?|[\w./-]+\.[a-z]{2,4}(?::\d+)*|[*(\[{<\\].*
    |(?i:sha|md|utf|base|argon|oauth|aes|rsa|[hre]s|pbkdf|ed|x|pkcs|u?int|float|ipv|http|python|fido)-?\d+[a-z_-]{0,9}\d{0,3}""",
    re.VERBOSE,
)
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")

_REVERSED_NAME = re.compile(r"[\w-]*+[?&;<]?")
_ASSIGNMENT = re.compile(
    r"""(?P<name>[\w-]{1,24}+) (?:\*\*|`)?
    (?P<operator> ["']?\]?[ \t]{0,24}+(?:(?::\ ?str\ ?)?=>?|:=?)(?![=:])(?:\*\*(?=[ ]))?[ \t]{0,24}+ | [ ]
    | >(?=[^<\n]{1,256}+</) )
    (?=\S)""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""[bfr]?(?:"((?:[^"\\\n]|\\.){1,8192}+)"|'([^'\n]{1,8192}+)'|`([^`\s]{1,8192}+)`)""")
_UNQUOTED = re.compile(r"""["']?((?i:bearer |basic |token |bot )?[^\s"'`<>,;&\\(){}\[\]]++)""")
_ENV_VALUE = re.compile(r"""(?!<)((?:[^\s"'`;(\[]|;(?=[^\s"'`])(?![\w ]{1,32}+=))++)""")
# A password may contain punctuation, so match to the end of the line unless the value is part of a list or a call.
_REST_OF_LINE = re.compile(
    r"""(?!\S{0,256}?(?:[&,;]\w+=|[)\]]\.))((?:[^\s"'`;\\<>]|(?<=[^\s=:])["'`;\\<>](?=\w)){1,256}+)"""
    r"(?<![,()\[\]{}])(?=[ \t]*+\r?$)",
    re.MULTILINE,
)
_TYPE_NAME = re.compile(r"\w*(?:Str|String|Bytes|Type|Field|Error)")
_LINE = re.compile(r"""["']?([^\n"']++)""")
_IDENTIFIER = re.compile(
    r"[A-Za-z_.*?!:|-]+|[A-Za-z_]+\d?(?:\.\w+)+|\w+_(?:token|key|credentials)|(?:token|key|password)\d|\d{1,5}"
)


@lru_cache(maxsize=4096)
def classify_name(name: str) -> SecretCategory | None:
    """Return the category of secret that `name` indicates, or None."""
    snake_case_name = "_".join(_WORD.findall(name[-64:])).lower()
    snake_case_name = _ENVIRONMENT_SUFFIX.sub("", snake_case_name)
    for category, pattern in _NAME_PATTERNS:
        if pattern.search(snake_case_name):
            return category
    if _AMBIGUOUS_NAME.fullmatch(name[-64:]):
        return "ambiguous"
    qualified = " " not in name and _QUALIFIED_NAME.search(snake_case_name)
    return "qualified" if qualified and not _DESCRIPTIVE_WORD.search(qualified[1]) else None


def iter_named_secrets(name: str, value: str, prefix: str = "") -> Iterator[SensitiveValue]:
    """Yield the secrets in `value`, given that it is assigned to `name`."""
    category = classify_name(name)
    if category == "cookie":
        yield from (SensitiveValue("secret", cookie[1]) for cookie in _COOKIE.finditer(value))
    elif category == "phone":
        yield from [SensitiveValue("phone", value)] if _PHONE.fullmatch(value) else ()
    elif category:
        if scheme := _SCHEME.match(value):
            value, prefix = value[scheme.end() :], prefix + scheme[0]
        if not is_placeholder(value) and _is_plausible_secret(category, value):
            yield SensitiveValue("secret", value, prefix)


def is_placeholder(value: str) -> bool:
    """Return whether `value` is a placeholder for a secret: `$TOKEN`, `<your key>`, `***`."""
    is_variable = value[:1] == "$" and value[1:].isalpha() and classify_name(value) in ("password", "token")
    return is_variable or bool(_PLACEHOLDER.match(value))


def is_secret_like(value: str) -> bool:
    """Return whether `value` is unlike the words and code that can follow a secret's name by coincidence."""
    value = value[scheme.end() :] if (scheme := _SCHEME.match(value)) else value
    if len(value) < 6 or " " in value or not any(map(str.isascii, value)):
        return False
    is_random_letters = value.isalpha() and len(value) >= 12 and len(_CASE_CHANGE.findall(value)) * 5 > len(value)
    return is_random_letters or not (value.isalpha() or _NOT_SECRET_LIKE.fullmatch(value[:256]))


def _is_plausible_secret(category: SecretCategory, value: str) -> bool:
    if category == "pin":
        return bool(_PIN.fullmatch(value))
    if category == "qualified":
        return len(value) >= 8 and any(map(str.isdigit, value)) and is_secret_like(value)
    if category == "password":
        is_prose = " " in value and (value.count(" ") > 5 or "password" in value.lower())
        return len(value) >= 3 and not is_prose and "\n" not in value
    if len(value) < 6 or len(value.split(maxsplit=1)) > 1:
        return False
    return category == "token" or (len(value) >= 8 and any(map(str.isdigit, value))) or len(value) >= 24


def parse_assignment(text: str, offset: int, *, quoted_only: bool = False) -> tuple[int, list[SensitiveValue]]:
    """Return the offset at which to resume, and the secrets assigned to the name with a trigger at `offset`."""
    if not (assignment := _ASSIGNMENT.match(text, offset)):
        return offset, []
    operator, start = assignment["operator"], assignment.end()
    if operator == " " and "--" not in text[max(0, offset - 24) : offset]:
        return offset, []
    name_start = _REVERSED_NAME.findall(text[max(0, offset - 48) : offset][::-1])[0][::-1]
    name = name_start + assignment["name"]
    if not classify_name(name) or (operator == " " and not name.startswith("--")):
        return offset, []
    if quoted := _QUOTED.match(text, start):
        group = quoted.lastindex or 0
        secrets = list(iter_named_secrets(name, quoted[group], text[offset : quoted.start(group)]))
        return quoted.end() if secrets else offset, secrets
    if quoted_only or not (unquoted := _match_unquoted_value(name, operator, text, start)):
        return offset, []
    if _is_code(name, operator, unquoted):
        return unquoted.end(), []
    return unquoted.end(), list(iter_named_secrets(name, unquoted[1], text[offset : unquoted.start(1)]))


def _match_unquoted_value(name: str, operator: str, text: str, start: int) -> re.Match[str] | None:
    if classify_name(name) == "cookie":
        return _LINE.match(text, start)
    if classify_name(name) == "password" and name[0] not in "?&" and (line_match := _REST_OF_LINE.match(text, start)):
        return line_match
    is_variable = operator == "=" and name.isupper() and name[0] not in "?&"
    return (is_variable and _ENV_VALUE.match(text, start)) or _UNQUOTED.match(text, start)


def _is_code(name: str, operator: str, value: re.Match[str]) -> bool:
    """Return whether the unquoted `value` is an expression: `token = lexer.next()`, `password: str`."""
    word, next_character = value[1], value.string[value.end() : value.end() + 1]
    if next_character in ("(", "["):
        return True
    is_header = name[:2] in ("x-", "X-") and operator[0] == ":"
    is_setting = name[0] in "?&;-<" or (name.isupper() and operator == "=") or is_header
    ends_line = next_character in ("", "\n", "\r")
    is_literal = ends_line and operator.replace("*", "") in ("=", ": ") and _is_literal_secret(name, word)
    return classify_name(name) != "pin" and bool(_IDENTIFIER.fullmatch(word)) and not (is_setting or is_literal)


def _is_literal_secret(name: str, word: str) -> bool:
    """Return whether `word`, which ends its line, is a literal secret and not a variable or type name."""
    letters = word.replace("-", "").lower()
    if not letters.isalpha() or letters in re.sub("[_-]", "", name).lower() or _TYPE_NAME.fullmatch(word):
        return False
    return classify_name(name) == "password" or len(word) >= 16
