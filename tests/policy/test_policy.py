import json

import pytest

from fairness_checks import PolicyError, load_policy

START = "groups: {sex: gender}\ndecision: hired\n"


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "policy.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_policy(tmp_path / "policy.yml")

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            START + "checks:\n  - disparate_impact:\n      min_ration: 0.8",
            r"line 5: .*Did you mean 'min_ratio'",
        ),
        (START + "checks: [disparate_imapct]", r"line 3: .*Did you mean 'disparate_impact'"),
        (
            START + "checks:\n  - disparate_impact: {min_ratio: 80}",
            r"line 4: .*min_ratio: .*less than or equal to 1",
        ),
        (START + "checks:\n  - disparate_impact: {min_ratio: 0}", "greater than 0"),
        (START + "checks:\n  - disparate_impact: {alpha: nan}", "alpha"),
        (START + "checks:\n  - disparate_impact: {evidence: significnt}", "Did you mean 'significant'"),
        (START + "checks:\n  - disparate_impact: {groups: []}", "at least 1"),
        (START + "checks:\n  - disparate_impact: {groups: sxe}", r"line 4: .*Did you mean 'sex'"),
        (START + "checks:\n  - disparate_impact:\n    min_ratio: 0.9", "with its options inside"),
        (START + "checks: [funnel]", "needs `stages`"),
        (START + "checks: []", "needs a check"),
        (START, "needs a check"),
        (START + "decision: other\nchecks: [funnel]", r"line 3: 'decision' is repeated \(first on line 2\)"),
        (START + "chekcs: [funnel]", r"line 3: .*Did you mean 'checks'"),
        ("groups: sex\nchecks: [disparate_impact]", "needs a `decision`"),
        ("groups: {a: a, both: [a, b]}\nchecks: [min_group_count]", "'b' is not a single-column attribute"),
        ("groups: {a: {column: a, bins: [4, 2]}}", "ascending"),
        ("groups: a\ndecision: {column: s, at_least: high}", "line 2: decision.at_least: expected a number"),
        ("groups: a\ndecision: {column: s, at_least: }", "no value"),
        ("groups: a\ndecision: {column: s, at_least: 1, one_of: x}", "only one of"),
        ("groups: a\ndecision: {column: s, at_least: 5, below: 2}", "no number meets both"),
        (
            "groups: a\nstages:\n  - one\n  - {column: two, withdrawl: x}",
            "line 4: .*Did you mean 'withdrawn'",
        ),
        ("groups: !!python/object/apply:os.getcwd []", "tags are not allowed"),
        ("groups: [a\ndecision: b", "not valid YAML"),
        ("", "not a policy"),
        (START + "---\n" + START, "several YAML documents"),
        (START.encode("utf-16"), "Save the policy as UTF-8"),
        ("a: " + "[" * 21 + "]" * 21, "nested more than 20"),
        ("#" * 1_000_001, "limit for a policy"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "100,000 values",
        ),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_broken_policy_names_the_line_and_the_cause(load, text, message):
    with pytest.raises(PolicyError, match=message):
        load(text)


def test_scalars_mean_the_text_as_typed(load):
    policy = load("groups: {c: {column: c, labels: {NO: Norway, 01: yes}}}\nchecks: min_group_count")
    assert policy.groups["c"].labels == {"NO": "Norway", "01": "yes"}


def test_a_policy_as_people_type_it(load):
    clean = load(
        "groups: {sex: gender}\ndecision: {column: d, one_of: [hired], missing: unfavorable}\n"
        "checks: [{disparate_impact: {min_ratio: 0.8, groups: [sex]}}]"
    )
    typed = load(
        "\ufeffgroups:\r\n\tsex:\tgender\t# a tab\r\ndecision:\r\n\tcolumn:\u00a0d\r\n\tfavourable: hired\r\n"
        "\tmissing: Unfavourable\r\nchecks:\r\n\t- disparate_impact:\r\n\t\tmin_ratio: 80%\r\n\t\tgroups: sex\r\n"
    )
    assert typed.effective() == clean.effective()


def test_the_effective_policy_loads_as_itself_and_holds_no_secret(load):
    policy = load(
        "data: {url: 'postgresql://me:hunter2@db/x?sslpassword=hunter2', table: t}\nnotify: https://hooks/hunter2\n"
        "groups: {a: a, b: {column: b, bins: 4}, both: [a, b]}\nstages: {column: s, order: [x, y]}\n"
        "checks: [funnel, {funnel: {by: job}}]"
    )
    effective = policy.effective()
    assert "hunter2" not in json.dumps(effective)
    assert load_policy(effective).effective() == effective
    assert policy.check_names == ["funnel", "funnel 2"]
