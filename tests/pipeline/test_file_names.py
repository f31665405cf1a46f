from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polykiln.pipeline.file_names import distinct_file_names


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Body", "left-arm_2", "木材"], ["Body", "left-arm_2", "木材"]),
        (["../../up", "C:\\a\\b", "Material.001", "-rf"], ["up", "C_a_b", "Material_001", "rf"]),
        (["", "..", "\0\udc80"], ["unnamed", "unnamed_2", "unnamed_3"]),
        (["NUL", "com1", "aux.png", "console"], ["NUL_", "com1_", "aux_png", "console"]),
        (["wood", "WOOD", "wood_2", "wood"], ["wood", "WOOD_3", "wood_2", "wood_4"]),
        (["\u00e9", "e\u0301"], ["\u00e9", "\u00e9_2"]),
        (["木" * 100, "木" * 101], ["木" * 21, "木" * 21 + "_2"]),
    ],
)
def test_names(names, expected):
    assert distinct_file_names(names) == expected


@given(st.lists(st.text(max_size=100) | st.text("aA_2./", max_size=4), max_size=20))
def test_any_names_are_safe_and_distinct(names):
    made = distinct_file_names(names)
    assert len({name.casefold() for name in made}) == len(names)
    for name in made:
        assert PureWindowsPath(name).parts == (name,)
        assert not set(name) & set('<>:"/\\|?*. \0')
        assert len(name.encode()) <= 70
