{# No group's selection rate is significantly below `min_ratio` of another's. #}
{% test disparate_impact(model) %}
  {%- if execute %}{{ fairness_checks.ratio_test('disparate_impact', model, kwargs) }}{% endif %}
{% endtest %}

{# No group is significantly below `min_ratio` at any stage, or from the first stage to the last. #}
{% test funnel(model) %}
  {%- if execute %}{{ fairness_checks.ratio_test('funnel', model, kwargs, each_stage=true) }}{% endif %}
{% endtest %}

{# The comparison of selection rates behind disparate_impact and funnel. #}
{% macro ratio_test(name, model, given, each_stage=false) %}
  {%- set options = fairness_checks.arguments(name, given, {
    'min_ratio': 0.8, 'alpha': 0.05, 'warn_alpha': 0.3, 'adjust': 'bonferroni', 'reference': 'highest',
    'evidence': 'significant', 'allow_all_selected': false,
  }) %}
  {%- do fairness_checks.choice('allow_all_selected', options.allow_all_selected, [true, false]) %}
  {%- if each_stage and not options.stages %}
    {%- do fairness_checks.refuse('a funnel needs `stages`. List them, from first to last.') %}
  {%- elif options.decision is none and not options.stages %}
    {%- do fairness_checks.refuse(name ~ ' needs a `decision` or `stages`. Add one, such as `decision: hired`.') %}
  {%- endif %}
  {%- set plan = fairness_checks.plan(model, options) %}
  {%- set sql = plan.sql %}
  {%- set split_by = plan.segment.parts | map(attribute='column') | join(', ') %}
  {%- set rule = {
    'min_ratio': fairness_checks.ranged('min_ratio', options.min_ratio, 'ratio'),
    'alpha': fairness_checks.ranged('alpha', options.alpha, 'alpha'),
    'warn_alpha': fairness_checks.ranged('warn_alpha', options.warn_alpha, 'ratio'),
    'adjusted': fairness_checks.choice('adjust', options.adjust, ['bonferroni', 'none']) == 'bonferroni',
    'tested': fairness_checks.choice('evidence', options.evidence, ['significant', 'none']) == 'significant',
    'adverse': plan.adverse,
    'harm': plan.steps[-1].get('harm'),
    'segmented': split_by != '',
    'strict': options.strict,
  } %}
  {%- set losses = fairness_checks.possible_losses(plan, options.strict) %}
{%- set relations %}
  {{ fairness_checks.tallies(plan, each_stage, rule.segmented, losses) }},
  {{ fairness_checks.standing(plan, options.reference, options.allow_all_selected) }},
  {{ fairness_checks.run_once(plan.scan, 'flagged', fairness_checks.flagged(sql, rule)) }},
  {%- if options.strict %}
  {{ fairness_checks.skewed(sql, fairness_checks.bucket_defaults(), rule.adverse) }},
  {%- endif %}
  {%- if losses %}
  {{ fairness_checks.uneven_losses(sql, rule.alpha) }},
  {%- endif %}
  {{ 'table_findings' if options.strict else 'findings' }} as {{ sql.once }} (
    {{ fairness_checks.pair_findings(sql, rule, split_by) }}
    union all
    {{ fairness_checks.no_evidence(plan, 'all_lines', 'all_selected') }}
    {%- if losses %}
    union all
    {{ fairness_checks.loss_findings(sql, rule) }}
    {%- endif %}
  )
  {%- if options.strict %},
  findings as (
    select * from table_findings
    union all
    {{ fairness_checks.ratio_warnings(sql, rule.adverse) }}
  )
  {%- endif %}
{%- endset %}
{{ fairness_checks.verdict(plan, relations, options) }}
{% endmacro %}

{# The warnings about whole tables, which only a `strict` test returns. #}
{% macro ratio_warnings(sql, adverse) -%}
  {{ fairness_checks.table_finding(sql, "'warn'", "'too_few_rows'", [
    'too few rows to judge, as no table has two groups of 30. If a row stands for several people, name that column in `count`.',
  ]) }}
  from (select *, max(large_groups) over () as most_large_groups from all_lines where loss = 'none') as judged
  where heads_table and attribute_number = 1 and segment is null and not single_stage and most_large_groups < 2
    and not exists (select 1 from table_findings where status = 'fail')
  {%- if not adverse %}
  union all
  {{ fairness_checks.table_finding(
    sql, "'warn'", "'reference_unselected'",
    ['nobody in the reference group, ', ['reference_name'], ', was selected, so there are no ratios.'],
  ) }}
  from standing
  where heads_table and judgeable and segment is null and reference_n > 0 and reference_x = 0
  {%- endif %}
  union all
  {{ fairness_checks.bucket_findings(sql, "'warn'", fairness_checks.bucket_defaults(), adverse, least_rows=30) }}
{%- endmacro %}
