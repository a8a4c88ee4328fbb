import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from synapsed_shared.index_format import block_ids, pack_text, unpack_lines, unpack_text

NEAR_A_BLOCKS_END = st.sampled_from([1, 2, 63, 64, 65, 127, 128, 129, 700])


@settings(derandomize=True, max_examples=200)
@given(NEAR_A_BLOCKS_END, NEAR_A_BLOCKS_END, NEAR_A_BLOCKS_END, st.sampled_from(["", "é\r", "x"]))
def test_any_lines_come_back_as_they_were(count, first, last, filler):
    lines = [filler * (number % 7) for number in range(count)]
    packed = pack_text("\n".join(lines))
    assert unpack_text(packed) == "\n".join(lines)
    if first <= min(last, count):
        blocks = [packed[number] for number in block_ids(0, first, last) if number < len(packed)]
        assert unpack_lines(blocks, first, last) == lines[first - 1 : last]


@pytest.mark.parametrize("cut", [0, 1, 5, -3])
def test_damage_is_one_kind_of_error(cut):
    with pytest.raises(zstandard.ZstdError):
        unpack_text([block[:cut] for block in pack_text("def f():\n    pass\n" * 400)])
