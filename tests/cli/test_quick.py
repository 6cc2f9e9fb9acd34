import csv
import re
import shlex
import subprocess
import sys

import pytest

from fairness_checks.cli import exit_code
from tests.support import code_blocks

# The keys and columns of the policy behind the command.
BEHIND_THE_SCENES = re.compile(r"`|policy|column|attribute", re.IGNORECASE)


@pytest.fixture
def quick(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def quick(line):
        code, (out, err) = exit_code(["quick", *shlex.split(line)]), capsys.readouterr()
        assert not BEHIND_THE_SCENES.search(out + err)
        return code, out, err

    return quick


def table(text):
    return [line.split() for line in text.splitlines() if re.search(r"\S  +\S.*\S  +\S.*\S  +\S", line)]


def test_the_readmes_example_loads_no_frames_and_writes_nothing(tmp_path):
    [line] = (block for block in code_blocks("README.md", "sh") if " quick " in block)
    script = (
        f"import sys; from fairness_checks.cli import exit_code; code = exit_code({line.split()[1:]!r}); "
        "assert not {'pandas', 'pyarrow'} & set(sys.modules); print(code, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr == "1\n"
    assert done.stdout.splitlines(keepends=True)[0] in code_blocks("README.md", "text")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("groups", "adverse", "min_ratio", "status"),
    [
        ({"Women": (12, 80), "Men": (30, 100)}, False, 0.8, "FAIL"),
        ({"Women": (30, 100), "Men": (12, 100)}, True, 0.8, "FAIL"),
        ({"Women": (440, 1000), "Men": (520, 1000)}, False, 0.9, "FAIL"),
        ({"A": (20, 40), "B": (13, 40)}, False, 0.8, "WARN"),
        ({"A": (285, 300), "B": (255, 300)}, False, 0.8, "WARN"),
        ({"A": (4, 10), "B": (4, 10)}, False, 0.8, "WARN"),
        ({"A": (50, 50), "B": (90, 90)}, False, 0.8, "FAIL"),
        ({"A": (0, 50), "B": (0, 90)}, False, 0.8, "FAIL"),
        ({"A": (5, 50), "Unknown": (9, 90)}, False, 0.8, "FAIL"),
        ({"A": (20, 50), "B": (20, 50), "Unknown": (4, 90), "Declined": (5, 100)}, False, 0.8, "WARN"),
    ],
)
def test_the_verdict_and_table_are_those_of_a_run_on_the_people(
    groups, adverse, min_ratio, status, quick, tmp_path, capsys
):
    people = [(name, int(at < some)) for name, (some, total) in groups.items() for at in range(total)]
    with (tmp_path / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("who", "result"), *people])
    (tmp_path / "gate.yml").write_text(
        f"data: people.csv\ngroups: who\ndecision: {{column: result, adverse: {adverse}}}\n"
        f"checks: [{{disparate_impact: {{min_ratio: {min_ratio}}}}}]"
    )
    expected_code, expected = exit_code(["run", "gate.yml", "--no-report"]), capsys.readouterr().out
    typed = " ".join(f"{name}={some}/{total}" for name, (some, total) in groups.items())
    code, out, _ = quick(f"{typed} --min-ratio {min_ratio} {'--adverse' * adverse}")
    assert (code, out[:4], expected[:4]) == (expected_code, status, status)
    assert table(out) == table(expected) != []


@pytest.mark.parametrize(
    ("line", "code", "sentence"),
    [
        ("A=440/1000 B=520/1000", 0, "PASS  No group's ratio is below 0.8; the lowest is 0.85."),
        ("A=440/1000 B=520/1000 --min-ratio 90%", 1, "is 0.85 of that of B (52.0%), below 0.9, and"),
        ("A=12/80 B=20/100", 0, "is 0.75 of that of B (20.0%), below 0.8, and the gap could be chance."),
        ("A=30/100 B=12/100 --adverse", 1, "of A (30.0%) is 2.5 times that of B (12.0%), a ratio of 0.40,"),
        ("A=30/100 B=0/100 --adverse", 1, "of A (30.0%) is above that of B (0.0%)"),
        ("A=1,200/8,000 B=3,000/10,000", 1, "of A (15.0%) is 0.50 of that of B (30.0%)"),
        (
            "'Asian / Pacific = 12 / 80' 'age>=40=30/100'",
            1,
            "of Asian / Pacific (15.0%) is 0.50 of that of age>=40 ",
        ),
        ("\"O'Neill'); --=12/80\" 1/2=30/100", 1, "of O'Neill'); -- (15.0%) is 0.50 of that of 1/2 "),
        ("Caf\udce9=12/80 Zoë=30/100", 1, "of Caf\\xe9 (15.0%) is 0.50 of that of Zoë "),
        ("A=1/5,000,000,000 B=3,000,000,000/6,000,000,000", 1, "is 0.00 of that of B (50.0%)"),
    ],
)
def test_the_first_line_is_the_answer(line, code, sentence, quick):
    found, out, _ = quick(line)
    assert found == code
    assert sentence in out.splitlines()[0]


def test_each_group_that_is_behind_is_named_once(quick):
    _, out, _ = quick("A=10/100 B=50/100 C=20/100 D=49/100")
    assert re.findall(r"rate of (\w) .* is (\S+) of that of (\w)", out) == [
        ("A", "0.20", "B"),
        ("C", "0.40", "B"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "two or more groups"),
        ("Women=12/80", "two or more groups"),
        ("Women=12/8 Men=30/100", "'Women=12/8' counts 12 out of only 8 people"),
        ("Women=12 Men=30/100", "Cannot read 'Women=12'"),
        ("12/80 30/100", "Cannot read '12/80'"),
        ("' =12/80' Men=30/100", "Cannot read"),
        ("Black women=12/80 Men=30/100", "Put quotes around"),
        ("Women=-12/80 Men=30/100", "'-12' in 'Women=-12/80' is not a number of people"),
        ("Women=12/-80 Men=30/100", "'-80' in"),
        ("Women=15%/80 Men=30/100", "'15%' in"),
        ("Women=1.200/8.000 Men=30/100", "'1.200' in"),
        ("Women=1,2/80 Men=30/100", "'1,2' in"),
        ("Women=0/0 Men=30/100", "nobody in it"),
        ("Women=1/99999999999999 Men=30/100", "the limit"),
        ("Men=12/80 Men=30/100", "'Men' is given twice."),
        ("F=12/80 female=3/10 Men=30/100", "'F' is given twice, the second time as 'female'"),
        ("Women=12/80 Men=30/100 Total=42/180", "'Total' looks like the sum"),
        ("Women=12/80 Men=30/100 All=42/180", "the sum of others"),
        ("Women=12/80 Men=30/100 NA=4/18", "'NA' could be a group or could mean no answer"),
        ("Women=12/80 Men=30/100 --min-ratio 80", "'--min-ratio': give a ratio above 0"),
        ("Women=12/80 Men=30/100 --min-ratio nan", "'--min-ratio': give a ratio above 0"),
    ],
)
def test_a_mistake_is_no_verdict(line, message, quick):
    code, out, err = quick(line)
    assert (code, out) == (2, "")
    assert message in err
