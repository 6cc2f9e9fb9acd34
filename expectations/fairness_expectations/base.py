"""What every fairness expectation does: turn its fields into a policy, and a verdict into a result."""

from __future__ import annotations

from inspect import isabstract
from typing import TYPE_CHECKING, Any, ClassVar

from great_expectations.compatibility import pydantic
from great_expectations.expectations.expectation import (
    BatchExpectation,
    render_suite_parameter_string,
)
from great_expectations.expectations.expectation_configuration import parse_result_format
from great_expectations.expectations.model_field_types import ConditionParser
from great_expectations.expectations.row_conditions import RowConditionType
from great_expectations.render.components import LegacyDiagnosticRendererType, LegacyRendererType
from great_expectations.render.renderer.renderer import renderer
from great_expectations.validator.metric_configuration import MetricConfiguration
from great_expectations.validator.validator import ValidationDependencies

from fairness_checks.errors import FairnessError
from fairness_checks.result import Result
from fairness_expectations import data_docs
from fairness_expectations.fields import FieldsFromCheck, policy_of, read_fields
from fairness_expectations.metric import METRIC


class FairnessExpectation(BatchExpectation, metaclass=FieldsFromCheck):
    """The base of the expectations. A subclass names its `check_type`, and the `sentence` that Data Docs show."""

    check_type: ClassVar[str] = ""
    sentence: ClassVar[str]
    check_defaults: ClassVar[dict[str, Any]]
    domain_keys: ClassVar[tuple[str, ...]] = ("batch_id", "row_condition", "condition_parser")
    metric_dependencies: ClassVar[tuple[str, ...]] = (METRIC,)

    row_condition: RowConditionType = None
    condition_parser: ConditionParser | None = None
    # A dict is a suite parameter.
    strict: bool | dict[str, Any] = False
    history: str | dict[str, Any] | None = None
    history_batch_id: str | dict[str, Any] | None = None
    as_of: str | dict[str, Any] | None = None
    model_version: str | dict[str, Any] | None = None

    if TYPE_CHECKING:

        def __init__(self, *, groups: Any, decision: Any = None, **arguments: Any) -> None: ...

    @classmethod
    def is_abstract(cls) -> bool:
        return not cls.check_type or isabstract(cls)

    @pydantic.root_validator(pre=True)
    def _read_fields(cls, given: dict[str, Any]) -> dict[str, Any]:
        return read_fields(cls.check_type, cls.check_defaults, list(cls.__fields__), given)

    def get_validation_dependencies(
        self, execution_engine: Any = None, runtime_configuration: dict[str, Any] | None = None
    ) -> ValidationDependencies:
        # The inherited method rebuilds the whole configuration for each field, which takes longer than the check.
        domain = self.dict(include=set(self.domain_keys))
        result_format = (runtime_configuration or {}).get("result_format", self.result_format)
        return ValidationDependencies(
            {METRIC: MetricConfiguration(METRIC, domain)}, parse_result_format(result_format)
        )

    def _validate(
        self, metrics: dict[str, Any], runtime_configuration: Any = None, execution_engine: Any = None
    ) -> dict[str, Any]:
        policy = policy_of(self.check_type, self.check_defaults, vars(self))
        try:
            result = metrics[METRIC].judge(
                policy,
                strict=self.strict,
                history=self.history,
                batch_id=self.history_batch_id,
                as_of=self.as_of,
                model_version=self.model_version,
            )
        except FairnessError as error:
            return {
                "success": False,
                "result": {"observed_value": None, "details": {"status": "error", "message": str(error)}},
                "exception_info": {
                    "raised_exception": True,
                    "exception_message": str(error),
                    "exception_traceback": None,
                },
            }
        return {
            "success": not result.blocked,
            "result": {"observed_value": result.checks[0].observed, "details": _details(result)},
        }

    @classmethod
    @renderer(renderer_type=LegacyRendererType.PRESCRIPTIVE)
    @render_suite_parameter_string
    def _prescriptive_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> Any:
        values = (configuration or result.expectation_config).kwargs
        styling = (runtime_configuration or {}).get("styling")
        return data_docs.statement(cls.sentence, cls.check_defaults, values, styling)

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.STATUS_ICON)
    def _diagnostic_status_icon_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> Any:
        if result.success and data_docs.details(result).get("status") == "warn":
            return data_docs.warning_icon()
        return super()._diagnostic_status_icon_renderer(result=result)

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.UNEXPECTED_STATEMENT)
    def _diagnostic_unexpected_statement_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> Any:
        details = data_docs.details(result)
        if details:
            return data_docs.verdict(details)
        return super()._diagnostic_unexpected_statement_renderer(result=result)

    @classmethod
    @renderer(renderer_type=LegacyDiagnosticRendererType.UNEXPECTED_TABLE)
    def _diagnostic_unexpected_table_renderer(
        cls, configuration: Any = None, result: Any = None, runtime_configuration: Any = None
    ) -> Any:
        return data_docs.tables(data_docs.details(result))

    @classmethod
    def _get_observed_value_from_evr(cls, result: Any) -> str:
        return data_docs.observed(data_docs.details(result))


def _details(result: Result) -> dict[str, Any]:
    """The check's part of `result.json`, with what the run as a whole says about it."""
    run = result.to_dict()
    [check] = run["checks"]
    shared = {
        key: run[key] for key in ("cutoffs", "outcomes", "filtered", "waivers", "fingerprint", "version")
    }
    return {**check, **shared, "notes": [*run["notes"], *check["notes"]]}
