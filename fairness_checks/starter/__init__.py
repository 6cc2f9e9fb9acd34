"""A first policy, proposed from the data. What only the user can know is a question that stops the run."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from fairness_checks.policy.problems import policy_error
from fairness_checks.policy.source import Source
from fairness_checks.sources.opening import Opener
from fairness_checks.starter.draft import Draft
from fairness_checks.starter.groups import propose_groups
from fairness_checks.starter.outcomes import propose_outcome
from fairness_checks.starter.people import propose_id, question_weights
from fairness_checks.starter.profiles import Table
from fairness_checks.starter.totals import propose_count, propose_totals


def propose(data: str, options: Mapping[str, object]) -> Draft:
    """Give each column its part, from its name and all its values. `options` say how to read the data."""
    try:
        source = Source.model_validate(options)
    except ValidationError as error:
        raise policy_error(error) from None
    opener = Opener(source, Path(), ())
    with opener.cleanup:
        table = Table(opener.open(data))
        draft = Draft(table.headers, data=dict(options))
        propose_groups(table, draft)
        count = propose_count(table, draft)
        if not (count and propose_totals(table, draft, count)):
            propose_outcome(table, draft)
        if not count:
            propose_id(table, draft)
        question_weights(table, draft)
    return draft
