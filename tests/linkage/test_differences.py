import pytest

from whirl.linkage.review.differences import differences


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("Fund II", "fund III", ([], ["I"])),
        ("İzmir Road", "Izmer Rd", (["i", "oa"], ["e"])),
        ("bora bora", "Bora", (["bora"], [])),
        ("-5", "5", (["-"], [])),
        ("Leeds", "York", (["Leeds"], ["York"])),
        ("Leeds", " ", ([], [])),
    ],
)
def test_differences(left, right, expected):
    found = differences(left, right)
    assert tuple([piece.text for piece in side if piece.differs] for side in found) == expected
    assert ["".join(piece.text for piece in side) for side in found] == [left, right]
