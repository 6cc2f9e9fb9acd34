import warnings

from pandera.errors import SchemaErrors, SchemaWarning

from tests.adapters.cases import close_to


def _figures(result):
    # A check's notes may speak of the policy's other checks.
    return [{**check, "notes": None} for check in result.to_dict()["checks"]]


def status_in_pandera(schema, frame):
    """`pass`, `warn` or `fail`, or else the text of the error that prevented a verdict."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            schema.validate(frame, lazy=True)
        except SchemaErrors as raised:
            unjudged = [error for error in raised.schema_errors if error.reason_code.name == "CHECK_ERROR"]
            return str(unjudged[0]) if unjudged else "fail"
    return "warn" if any(each.category is SchemaWarning for each in caught) else "pass"


def assert_same_verdict(validate_lazily, expected):
    """pandera raises the runner's failures, with its figures, or else warns of its warnings."""
    errors = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            validate_lazily()
        except SchemaErrors as raised:
            errors = raised.schema_errors
    assert [str(error) for error in errors] == [finding.message for finding in expected.findings("fail")]
    warned = [str(each.message) for each in caught if each.category is SchemaWarning]
    assert bool(errors) == (expected.status == "fail")
    assert bool(warned) == (expected.status == "warn")
    if errors:
        assert _figures(errors[0].check_output) == close_to(_figures(expected))
    if warned:
        assert warned[0].splitlines()[:10] == [finding.message for finding in expected.findings("warn")][:10]
