"""The order of a file's rows changes neither what is read nor whether it is refused."""

import random
from collections import Counter

import pytest

from fairness_checks.errors import DataError

HEADER = "name,sex,hired,note\n"
# More rows than any sample of the first lines.
MANY = 400
NAMES = {"columns": ["name", "sex", "hired", "note"]}
R_HEADER = '"sex","hired","note"\n'


@pytest.fixture
def in_any_order(read, write):
    """The rows that are read with the odd lines first, in the middle or last, or None if each is refused."""

    def outcome(text, options):
        try:
            table = read(write(text.encode(errors="surrogateescape")), **options)
        except DataError:
            return None
        return Counter(((sex or "").strip(), (hired or "").strip()) for sex, hired in table.rows)

    def in_any_order(header, usual, odd, **options):
        orders = ([*usual[:at], *odd, *usual[at:]] for at in (0, len(usual) // 2, len(usual)))
        first, *others = (outcome(header + "".join(order), options) for order in orders)
        assert others == [first, first]
        return first

    return in_any_order


@pytest.mark.parametrize(
    ("header", "usual", "odd", "options"),
    [
        (HEADER, "a,F,1,x\n", "b,M,0,x,\n", {}),
        (HEADER, "a,F,1,x,\n", "b,M,0,x,y\n", {}),
        (HEADER, "a,F,1,x\n", "Smith,Zelda,M,0,\n", {}),
        (HEADER, "a,F,1,x\n", "b\udce9,M,0,x\n", {}),
        (HEADER, "a,F,1,x\n", "Acme Total,1\n", {}),
        (R_HEADER, '"{}","F",1,5\n', '"7","M",0,5\n', {}),
        (R_HEADER, '"{}","F",1,5\n', 'r{},"M",0,5\n', {}),
    ],
)
def test_what_is_refused_in_one_order_is_refused_in_all(in_any_order, header, usual, odd, options):
    rows = [[line.format(at) for at in range(MANY)] for line in (usual, odd)]
    assert in_any_order(header, *rows, **options) is None


@pytest.mark.parametrize(
    ("header", "usual", "odd", "options"),
    [
        ("name,sex,hired,\n", "a,F,1,\n", "b,M,0,in the margin\n", {}),
        (HEADER, "a,F,1,x\n", "b,M,0,x\r\n", {}),
        (HEADER, "a,F,1,x\n", 'b,M,0,"two\r\nlines"\n', {}),
        (HEADER, "a,F,1,x\n", 'b,M,0,"x\nTotal,1\n"\n', {}),
        (HEADER.replace(",", ";"), "a;F;1;x\n", "b;M;0;see,sex,hired,etc\n", {}),
        (R_HEADER, '"a{}","F",1,\n', '"b{}","M",0,5\n', {}),
        ("", "a,F,1,x\n", '"b\nc" ,  "M" ,0,"d" "e"\r\n', NAMES),
        ("", "a,F,1,x\n", "b, M, 0, x\n", NAMES),
        ("", "a;F;1;x\n", "b,c;M;0;1,2,3\n", NAMES),
    ],
)
def test_what_is_read_in_one_order_is_read_in_all(in_any_order, header, usual, odd, options):
    rows = [[line.format(at) for at in range(MANY)] for line in (usual, odd)]
    assert in_any_order(header, *rows, **options) == {("F", "1"): MANY, ("M", "0"): MANY}


def test_two_delimiters_that_fit_every_row_are_not_guessed_between(read, refusal, write):
    path = write("F;0,5\nM;0,7\n")
    assert "Set `delimiter`" in refusal(path, columns=["sex", "hired"])
    assert read(path, columns=["sex", "hired"], delimiter=";").rows == [("F", "0,5"), ("M", "0,7")]


@pytest.mark.parametrize("seed", range(60))
def test_random_odd_lines(in_any_order, seed):
    rng = random.Random(seed)
    cells = [
        "b",
        "",
        " ",
        " c",
        '"d"',
        ' "e,f"',
        '"g" ',
        '  "h"',
        'j"k',
        '"l\nm"',
        "\0",
        "n;o",
        "\udce9",
        '"',
    ]
    end, tail = rng.choice(["\n", "\r\n"]), rng.choice(["", "", ","])
    header, options = rng.choice([(HEADER.replace("\n", end), {}), ("", NAMES)])
    odd = [
        ",".join(rng.choices(cells, k=rng.choice([1, 3, 4, 4, 4, 4, 5])))
        + tail
        + rng.choice([end, end, "\r"])
    ] * rng.choice([1, 150])
    counts = in_any_order(header, [f"a,F,1,x{tail}{end}"] * MANY, odd, **options)
    assert counts is None or counts["F", "1"] == MANY
