"""The parts of a Great Expectations project."""

import great_expectations as gx
from great_expectations.checkpoint import UpdateDataDocsAction

import fairness_expectations as fx

Ratio = fx.ExpectDisparateImpactRatioToBeAtLeast


def definition(context, suite):
    asset = context.data_sources.add_or_update_pandas("frames").add_dataframe_asset("decisions")
    return gx.ValidationDefinition(
        name="gate", data=asset.add_batch_definition_whole_dataframe("all"), suite=suite
    )


def add_checkpoint(context, suite, **options):
    """Save the suite, and a checkpoint that runs it and writes Data Docs."""
    saved = context.validation_definitions.add(definition(context, context.suites.add(suite)))
    actions = [UpdateDataDocsAction(name="docs")]
    return context.checkpoints.add(
        gx.Checkpoint(name="gate", validation_definitions=[saved], actions=actions, **options)
    )
