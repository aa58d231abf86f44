"""The rules that detect sensitive values in text.

One pass finds every rule's triggers, and a rule is tried only at those offsets. To keep the time linear, a pattern
either is bounded, or cannot start inside the run of characters that it consumes.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from string import ascii_lowercase, ascii_uppercase, digits

from ahocorasick_rs import BytesAhoCorasick
from msgspec.structs import replace

from transcripts.redaction import commands, credentials, labels, numbers, providers, tables
from transcripts.redaction.escapes import decode_layers
from transcripts.redaction.matchers import RedactionRule, RuleResult, build_matcher
from transcripts.redaction.values import SensitiveValue

_TRIGGER_TABLE = bytes.maketrans((ascii_uppercase + digits).encode(), (ascii_lowercase + "0" * 10).encode())
_DOMAIN = re.compile(r"@(?:[^\W_][\w-]{0,62}+\.){1,8}([a-z]{2,24}|[A-Z]{2,24}|[A-Z][a-z]{1,23})(?![A-Za-z0-9(])")
_REVERSED_MAILBOX = re.compile(r"(?:[A-Za-z0-9À-ɏ_.+-]|(?<=\w)'(?=\w{1,2}\b))*+")
_REVERSED_URL_USER = re.compile(r"[^\s/\"']*+//:")
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "patch"})


def _match_email(text: str, offset: int) -> RuleResult:
    domain = _DOMAIN.match(text, offset)
    if not domain or domain[1] in _FILE_TYPES:
        return offset, []
    reversed_prefix = text[max(0, offset - 128) : offset][::-1]
    mailbox = _REVERSED_MAILBOX.findall(reversed_prefix)[0][::-1].lstrip(".+-")
    if mailbox in ("", "git") or _REVERSED_URL_USER.match(reversed_prefix):
        return offset, []
    return domain.end(), [SensitiveValue("email", mailbox + domain[0])]


_KUBERNETES_DATA = re.compile(r"^(?:data|stringData):\r?\n((?: +[^\n]*+\n?)++)", re.MULTILINE)
_YAML_ENTRY = re.compile(r"""^ +[\w.-]++: ["']?([^\s"']{6,}+)""", re.MULTILINE)
SECRET_MAP_NAME = r"(?:secrets|passwords|cookies|api_?keys)"
_SECRET_MAP = re.compile(rf"{SECRET_MAP_NAME}:\r?\n(( +)[^\n]*+(?:\n\2[^\n]*+)*+)")
_SECRET_LIST = re.compile(r"""(?i:secrets|passwords|api_?keys)["']? ?[:=] ?\[([^\[\]{}]{1,4096}+)\]""")
_LIST_ITEM = re.compile(r"""[^\s,"']{8,}+""")
_MAX_MANIFEST_LENGTH = 16384


def _build_secrets(values: Iterable[str]) -> list[SensitiveValue]:
    return [secret for value in values for secret in credentials.iter_named_secrets("secret", value)]


def _match_secret_list(text: str, offset: int) -> RuleResult:
    """Return the secret-like items of the list at `offset`, whose name is a plural such as `passwords`."""
    if not (match := _SECRET_LIST.match(text, offset)):
        return offset, []
    return match.end(), _build_secrets(filter(credentials.is_secret_like, _LIST_ITEM.findall(match[1])))


def _match_secret_map(text: str, offset: int) -> RuleResult:
    """Return the secret-like values of the YAML mapping at `offset`, whose key is a plural such as `secrets`."""
    if not (match := _SECRET_MAP.match(text, offset)):
        return offset, []
    return match.end(), _build_secrets(filter(credentials.is_secret_like, _YAML_ENTRY.findall(match[1])))


def _match_kubernetes_secret(text: str, offset: int) -> RuleResult:
    """Return every value in the data of the Kubernetes manifest that has `kind: Secret` at `offset`."""
    if text[offset - 1 : offset].strip("\n") or text[offset + 12 : offset + 13].strip():
        return offset, []
    before = text[max(0, offset - _MAX_MANIFEST_LENGTH) : offset].rpartition("\n---")[2].rpartition("\nkind:")[2]
    after = text[offset : offset + _MAX_MANIFEST_LENGTH].partition("\n---")[0].partition("\nkind:")[0]
    return offset, _build_secrets(_YAML_ENTRY.findall("".join(_KUBERNETES_DATA.findall(before + after))))


_BASE64 = "[A-Za-z0-9+/=]"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:(?=\s|(?s:.){{0,32}}?{_BASE64}{{20}})(?:[^-]++|-(?!----))++-----END [A-Z0-9 ]{{1,48}}-----"
    # A truncated key, possibly with a line number before each line.
    rf"|(?:\s{{1,8}}[\w-]{{1,16}}: [^\n]{{1,80}}){{0,3}}(?:[^A-Za-z\"]{{0,16}}?{_BASE64}{{16,}}+)++)"
)
_NOT_A_HOME = r"(?!(?:Shared|Public|Default|All Users|linuxbrew)\b)"
_HOME = (
    r"(?:(?<![\w.\])}])|(?<=/[a-z])|(?<=/var|/usr)|(?<=/Data)|(?<=/export)|(?<=-[IL]))/(?:home|Users)/"
    rf"{_NOT_A_HOME}(\w(?:[\w.-]{{0,62}}\w)?)"
)
_WINDOWS_HOME = build_matcher(
    "user",
    rf"(?:(?<=:)|(?<=:\\))[\\/](?i:users|documents and settings)[\\/]{{1,2}}{_NOT_A_HOME}"
    r"(\w[\w.-]{0,32}(?: [^\W\da-z][\w.-]{0,32}){1,2}(?=[\\/])|\w(?:[\w.~-]{0,62}\w)?)",
)
_DASHED_HOME = rf"(?:(?<![\w-])|(?<=\b[A-Za-z]-)|(?<=-mnt-[a-z]))-(?:home|Users)-{_NOT_A_HOME}([^\W_]{{1,64}})"

RULES = (
    *providers.RULES,
    *commands.RULES,
    *numbers.RULES,
    RedactionRule(("eyJ",), build_matcher("jwt", r"(?a)(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]++){0,3}")),
    RedactionRule(("-----BEGIN ",), build_matcher("private_key", _PRIVATE_KEY)),
    RedactionRule(
        ("bearer ",), build_matcher("secret", r"(?a)(?i:bearer) ((?=[\w.~+/-]{0,64}?\d|\w{20})[\w.~+/=-]{7,}[\w=])")
    ),
    RedactionRule(credentials.TRIGGERS, labels.match_labeled_value),
    RedactionRule(labels.LOOSE_TRIGGERS, labels.match_loose_label),
    RedactionRule(credentials.TRIGGERS, tables.match_table),
    RedactionRule(("insert into ",), tables.match_insert),
    RedactionRule(("secrets:", "passwords:", "cookies:", "api_keys:"), _match_secret_map),
    RedactionRule(("secrets", "passwords", "api_keys", "apikeys"), _match_secret_list),
    RedactionRule(("kind: secret",), _match_kubernetes_secret),
    RedactionRule(
        credentials.TRIGGERS, credentials.parse_assignment, partial(credentials.parse_assignment, quoted_only=True)
    ),
    RedactionRule(("@",), _match_email),
    RedactionRule(("/users/", "\\users\\", "\\documents and settings\\"), _WINDOWS_HOME, _WINDOWS_HOME),
    RedactionRule(("/home/", "/users/"), build_matcher("user", _HOME)),
    RedactionRule(("-home-", "-users-"), build_matcher("user", _DASHED_HOME)),  # Claude Code's project directories
)
_RULE_INDEX_BY_TRIGGER = [index for index, rule in enumerate(RULES) for _ in rule.triggers]


@cache
def _get_trigger_automaton() -> BytesAhoCorasick:
    return BytesAhoCorasick([trigger.encode().translate(_TRIGGER_TABLE) for rule in RULES for trigger in rule.triggers])


def iter_sensitive_values(text: str, *, is_escaped: bool = False) -> Iterator[SensitiveValue]:
    """Yield the sensitive values in `text`, one layer of `decode_layers`, with their escapes decoded."""
    if not is_escaped and not text.isascii():
        for trigger in labels.NON_ASCII_TRIGGER.finditer(text):
            yield from labels.match_loose_label(text, trigger.start())[1]
    resume_offsets: dict[int, int] = {}
    # One byte per character, so that byte offsets equal character offsets.
    folded_bytes = text.encode("ascii", "replace").translate(_TRIGGER_TABLE)
    for trigger_index, offset, _ in _get_trigger_automaton().find_matches_as_indexes(folded_bytes, overlapping=True):
        rule_index = _RULE_INDEX_BY_TRIGGER[trigger_index]
        matcher = RULES[rule_index].match_escaped if is_escaped else RULES[rule_index].match
        if matcher and offset >= resume_offsets.get(rule_index, 0):
            resume_offsets[rule_index], values = matcher(text, offset)
            for secret in values:
                yield replace(secret, value=decode_layers(secret.value)[-1]) if is_escaped else secret
