"""Rules for payment card numbers and phone numbers."""

import re

from transcripts.redaction.matchers import RedactionRule, RuleResult, build_matcher
from transcripts.redaction.values import SensitiveValue

_START, _END = r"(?<![\w+/-])(?<!\d[.,:])", r"(?![\w/]|[.:-]\d)"
_CARD = re.compile(
    rf"(?a){_START}(?<!\d{{4}} )(?:(?=4|5[1-5]|2[2-7]\d\d[ -]|35|6[0245])\d{{4}}([ -]?)\d{{4}}\1\d{{4}}\1\d{{4}}"
    rf"|3[47]\d\d([ -]?)\d{{6}}\2\d{{5}}){_END}"
)
_INTERNATIONAL_PHONE = re.compile(
    rf"(?a)(?<![\w+)\]])\+[1-9](?:\d{{9,13}}"
    rf"|\d{{0,2}}[ .-]?(?:\(\d{{1,4}}\)[ .-]?)?\d{{1,5}}(?:[ .-]\d{{2,8}}){{0,4}}){_END}"
)
_NOT_A_PHONE = re.compile(r"\+\d+\.\d+$|\+\d{4}-\d\d-\d\d")  # a signed decimal, or a date in a diff
_NORTH_AMERICAN_PHONE = rf"(?a)(?:{_START}|(?<=\b1-))(?:\([2-9]\d\d\) ?\d{{3}}[ -]|[2-9]\d\d-\d{{3}}-)\d{{4}}{_END}"
_LABELED_PHONE = (
    r"""(?a)(?<![A-Za-z])(?i:(?:tele)?phone|tel|mobile|fax)(?i:[ _]?(?:number|no))?(?:\.?["']? ?[:=]| is) ?["']?"""
    rf"((?!\d{{4}}-\d\d-)\+?\(?\d(?:[ ().-]{{0,2}}\d){{6,14}}){_END}"
)


def _match_card(text: str, offset: int) -> RuleResult:
    match = _CARD.match(text, offset)
    return (match.end(), [SensitiveValue("card", match[0])]) if match and _is_luhn_valid(match[0]) else (offset, [])


def _is_luhn_valid(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(digit * 2, 10)) for digit in digits[1::2])) % 10 == 0


def _match_international_phone(text: str, offset: int) -> RuleResult:
    match = _INTERNATIONAL_PHONE.match(text, offset)
    if match and 10 <= sum(map(str.isdigit, match[0])) <= 15 and not _NOT_A_PHONE.match(match[0]):
        return match.end(), [SensitiveValue("phone", match[0])]
    return offset, []


RULES = (
    RedactionRule(("0" * 15, "0000 0000 0", "0000-0000-0", "0000 000000 0", "0000-000000-0"), _match_card),
    RedactionRule(("+0",), _match_international_phone),
    RedactionRule(("(000)", "000-000-0000"), build_matcher("phone", _NORTH_AMERICAN_PHONE)),
    RedactionRule(("phone", "tel", "mobile", "fax"), build_matcher("phone", _LABELED_PHONE)),
)
