import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed_shared.index_format import pack_text, unpack_lines, unpack_text

NEAR_A_BLOCKS_END = st.sampled_from([1, 2, 255, 256, 257, 511, 512, 513, 700])


@settings(derandomize=True, max_examples=200)
@given(NEAR_A_BLOCKS_END, NEAR_A_BLOCKS_END, NEAR_A_BLOCKS_END, st.sampled_from(["", "é\r", "x"]))
def test_any_lines_come_back_as_they_were(count, first, last, filler):
    lines = [filler * (number % 7) for number in range(count)]
    packed = pack_text("\n".join(lines))
    assert unpack_text(packed) == "\n".join(lines)
    if first <= min(last, count):
        assert unpack_lines(packed, first, last) == lines[first - 1 : last]


@pytest.mark.parametrize("cut", [0, 1, 5, -3])
def test_damage_is_one_kind_of_error(cut):
    with pytest.raises(zstandard.ZstdError):
        unpack_text(pack_text("def f():\n    pass\n" * 400)[:cut])
