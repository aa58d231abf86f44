"""Removes Markdown's syntax from text. One regular expression does it, because this runs for each block at import."""

import re

# The leading character class lets `re` skip plain text in C. Each branch then looks back at the character that matched.
_SYNTAX = re.compile(
    r"""
    (?P<first> [`*_~\[\\\#] ) (?:
      (?<=^[`~]) (?P<fence>(?P=first){2,}) (?P<listing>[^`\n]*+\n(?s:.*?)) (?:^(?P=first)(?P=fence)|\Z)
    | (?<=`)(?<!``) (?P<tick>`?) (?P<code>[^`\n]++) `(?P=tick)
    | (?<=\\) (?P<escaped>[][*_`\#|~$<>!+-])
    | (?<=\[) (?P<label>[^][\n]++)\] \( (?:[^()\s]|\([^()\s]*+\)){1,2000}+ \)
    | (?<![/*].) (?!(?<=\d.)\*\d) (?P<stars> (?<=\*)\*\*? | (?<=~)~ | (?<=\*)(?<![A-Za-z0-9].) ) (?![\s*])
      (?P<starred>(?:[^*~\n]++|[*~]){1,9}?) (?<![\s*]) (?P=first)(?P=stars)
    | (?<=_)(?<!\w.) (?!_[a-z]+__) (?P<bar>_?) (?![\s_]) (?P<barred>(?:[^_\n]++|_){1,9}?) (?<![\s_]) _(?P=bar) (?!\w)
    | (?<=^\#) \#{0,5}[ ]+
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_LINK_TARGET = re.compile(r"\]\(([^()\s]+)")


def strip_markdown(text: str) -> str:
    """Return `text` without the markers of emphasis, code, links and headings."""
    return _SYNTAX.sub(_get_visible_text, text)


def _get_visible_text(match: re.Match[str]) -> str:
    if nested := match["label"] or match["starred"] or match["barred"]:
        return strip_markdown(nested)
    return match["listing"] or match["code"] or match["escaped"] or ""


def find_link_targets(text: str) -> list[str]:
    return _LINK_TARGET.findall(text) if "](" in text else []
