from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from itembank.items.formats.files import read_file
from itembank.tables import Source

SHARED = Path(__file__).parents[3] / "shared" / "data"
needs_samples = pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="../shared/data/formats is absent")
quick = settings(
    max_examples=30, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def read(name, content):
    return read_file(Source(name, content.encode() if isinstance(content, str) else content))


def messages(reading, severity=None):
    return " | ".join(str(problem) for problem in reading.problems if severity in (None, problem.severity))


def qti_item(body, declarations="", identifier="Q1"):
    return f"""<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1"
        xmlns:xi="http://www.w3.org/2001/XInclude" identifier="{identifier}">
      {declarations}<itemBody>{body}<choiceInteraction responseIdentifier="R"><prompt>Which?</prompt>
      <simpleChoice identifier="x">one</simpleChoice><simpleChoice identifier="y">two</simpleChoice>
      </choiceInteraction></itemBody></assessmentItem>""".encode()
