"""The JUnit XML report of `turnview check`: one test case for each transcript and each unreadable file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from viewer.management.terminal import escape_unprintable


class JUnitCase(NamedTuple):
    file: str
    name: str
    failures: Sequence[str] = ()
    output: Sequence[str] = ()
    errors: Sequence[str] = ()


def write_junit_report(path: Path, cases: list[JUnitCase]) -> None:
    counts = {
        "tests": str(len(cases)),
        "failures": str(sum(bool(case.failures) for case in cases)),
        "errors": str(sum(bool(case.errors) for case in cases)),
    }
    root = Element("testsuites", counts)
    SubElement(root, "testsuite", counts, name="turnview check").extend(map(_build_case_element, cases))
    indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _build_case_element(case: JUnitCase) -> Element:
    # XML cannot represent most control characters, even as entities.
    element = Element("testcase", classname=escape_unprintable(case.file), name=escape_unprintable(case.name))
    for tag, lines in (("failure", case.failures), ("error", case.errors), ("system-out", case.output)):
        if escaped := list(map(escape_unprintable, lines)):
            SubElement(element, tag, {} if tag == "system-out" else {"message": escaped[0]}).text = "\n".join(escaped)
    return element
