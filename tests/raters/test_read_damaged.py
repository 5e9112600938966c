"""However a file is damaged, it is read or refused with a cause."""

import re
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from itembank.errors import InputError
from raters.analysis.design import make_design
from tests.raters.samples import read
from tests.raters.test_read_facets import DATA, HEAD

FILES = [
    f"{HEAD}Data=\n{DATA}",
    f"{HEAD}Umean=50,10\nDelements=LN\nDvalues=3,1-2\nMissing=9\nEntry=1,2,3\nData=\nAnn,1,1,2\nBo,1,3,9\n",
    "id,examinee,rater,score,day,attempt,supersedes,condition\n1,a,x,1,1,1,,\n2,b,y,2,2,1,,\n3,a,x,,2,2,1,blank\n",
    "student,language,rater,style,voice,date,time\na,1,x,1,2,2026-03-02,09:00\nb,2,y,3,99,2026-03-09,10:30\n",
    "essay,rater1,score1,rater2,score2\na,1,1,2,2\nb,2,3,,\n",
    "id,R1_style,R2_style,R1_voice\na,1,2,3\nb,3,,1\n",
]
DEBRIS = [*'0129-.,=*;?R#\n\t"²٣', "", "-1", "99", "1e308", "0.5", "1-2", "9" * 30, "NA", "0001-01-01", "rater", "Data"]


@settings(max_examples=60)
@given(
    st.sampled_from(FILES), st.lists(st.tuples(st.integers(0, 999), st.sampled_from(DEBRIS)), min_size=1, max_size=3)
)
def test_damage_never_crashes_the_reader(text, edits):
    pieces = re.findall(r"\w+|\W", text)
    for position, debris in edits:
        pieces[position % len(pieces)] = debris
    with suppress(InputError):
        ratings = make_design(read("".join(pieces))).ratings
        assert 0 <= ratings.category.min() <= ratings.category.max() < ratings.points.shape[1]
