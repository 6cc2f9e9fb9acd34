{# The comparison of selection rates behind disparate_impact and funnel. #}

{% macro ratio_test(name, model, given, each_stage=false) %}
  {%- set options = fairness_checks.arguments(name, given, {
    'min_ratio': 0.8, 'alpha': 0.05, 'reference': 'highest', 'evidence': 'significant', 'allow_all_selected': false,
  }) %}
  {%- set min_ratio = fairness_checks.ranged('min_ratio', options.min_ratio, 'ratio') %}
  {%- set alpha = fairness_checks.ranged('alpha', options.alpha, 'alpha') %}
  {%- set tested = fairness_checks.choice('evidence', options.evidence, ['significant', 'none']) == 'significant' %}
  {%- do fairness_checks.choice('allow_all_selected', options.allow_all_selected, [true, false]) %}
  {%- if each_stage and not options.stages %}
    {%- do fairness_checks.refuse('a funnel needs `stages`. List them, from first to last.') %}
  {%- elif options.decision is none and not options.stages %}
    {%- do fairness_checks.refuse(name ~ ' needs a `decision` or `stages`. Add one, such as `decision: hired`.') %}
  {%- endif %}
  {%- set plan = fairness_checks.plan(model, options) %}
  {%- set sql = plan.sql %}
  {%- set split_by = plan.segment.parts | map(attribute='column') | join(', ') %}
  {%- set losses = fairness_checks.possible_losses(plan, options.strict) %}
{%- set relations %}
  {{ fairness_checks.tallies(plan, each_stage, split_by != '', losses) }},
  {{ fairness_checks.standing(plan, options.reference, options.allow_all_selected) }},
  {{ fairness_checks.run_once(plan.scan, 'flagged', fairness_checks.flagged(sql, min_ratio, alpha, tested, split_by != '', options.strict)) }},
  {%- if options.strict %}
  {{ fairness_checks.skewed(sql, fairness_checks.bucket_defaults()) }},
  {%- endif %}
  {%- if losses %}
  {{ fairness_checks.uneven_losses(sql, alpha) }},
  {%- endif %}
  {{ 'table_findings' if options.strict else 'findings' }} as {{ sql.once }} (
    {{ fairness_checks.pair_findings(sql, min_ratio, split_by) }}
    union all
    {{ fairness_checks.no_evidence(sql, 'all_lines', 'all_selected') }}
    {%- if losses %}
    union all
    {{ fairness_checks.loss_findings(sql) }}
    {%- endif %}
  )
  {%- if options.strict %},
  findings as (
    select * from table_findings
    union all
    {{ fairness_checks.table_finding(sql, "'warn'", "'too_few_rows'", [
      'too few rows to judge, as no table has two groups of 30. If a row stands for several people, name that column in `count`.',
    ]) }}
    from (select *, max(large_groups) over () as most_large_groups from all_lines where loss = 'none') as judged
    where heads_table and attribute_number = 1 and segment is null and not single_stage and most_large_groups < 2
      and not exists (select 1 from table_findings where status = 'fail')
    union all
    {{ fairness_checks.table_finding(
      sql, "'warn'", "'reference_unselected'",
      ['nobody in the reference group, ', ['reference_name'], ', was selected, so there are no ratios.'],
    ) }}
    from standing
    where heads_table and judgeable and reference_n > 0 and reference_x = 0
    union all
    {{ fairness_checks.bucket_findings(sql, "'warn'", fairness_checks.bucket_defaults()) }}
  )
  {%- endif %}
{%- endset %}
{{ fairness_checks.conclude(plan.scan, fairness_checks.verdict(relations, options)) }}
{% endmacro %}

{# Each low pair with its code, and its `place` among the group's, worst first. A pair that could be chance only
   warns, so it is left out unless the test is `strict`. #}
{% macro flagged(sql, min_ratio, alpha, tested, segmented, strict) %}
  {%- set carried = [
    'table_id', 'loss', 'together', 'attribute', 'stage', 'segment', 'group_key', 'group_name', 'behind_as_reference',
    'versus_key', 'versus', 'versus_x', 'versus_n', 'ratio',
  ] %}
  {%- set columns = (carried + ['x', 'n']) | join(', ') %}
  with
  {{ fairness_checks.pairs(sql, min_ratio, alpha, segmented) }}
  {%- if tested %},
  {{ fairness_checks.significant(sql, 'confirmed', 'low_pairs', carried, alpha) }}
  {%- endif %}
  {%- if segmented %},
  {{ fairness_checks.pairs_together(sql, min_ratio) }}
  {%- endif %}
  {%- if tested and segmented %},
  {{ fairness_checks.significant_together(sql, alpha) }}
  {%- endif %}
  select *,
    row_number() over (
      partition by table_id, group_key
      order by code = 'inconclusive', ratio, cast(versus_x as {{ sql.double }}) / versus_n desc, versus
    ) as place
  from (
    {%- for suffix in (['', '_together'] if segmented else ['']) %}
    {{ 'union all' if not loop.first }}
    {%- if tested %}
    select {{ columns }}, adjusted_p,
      case when behind_as_reference then 'above_reference' else 'below_threshold' end as code
    from confirmed{{ suffix }}
    {%- endif %}
    {{ 'union all' if tested and strict }}
    {%- if strict or not tested %}
    select {{ columns }}, cast(null as {{ sql.double }}) as adjusted_p,
      '{{ 'inconclusive' if tested else 'below_threshold' }}' as code
    from low_against_reference{{ suffix }}
    {%- endif %}
    {%- endfor %}
  ) as both_kinds
{% endmacro %}

{% macro pair_findings(sql, min_ratio, split_by) -%}
  {%- set ratio = fairness_checks.shown_ratio('ratio') %}
  {{ fairness_checks.table_finding(
    sql, "case when code = 'below_threshold' then 'fail' else 'warn' end", 'code',
    [
      ['group_name'], ' selected at ', [fairness_checks.decimals(sql, ratio, 3)], ' of the rate of ', ['versus'],
      ["case when together then {} else ' (' end".format(fairness_checks.literal(sql, ' within ' ~ split_by ~ ' (pooled '))],
      ['x'], '/', ['n'], ' against ', ['versus_x'], '/', ['versus_n'], ')',
      ["case code
        when 'inconclusive' then ': low, but could be chance'
        when 'above_reference' then ': the reference is the group that is behind'
        else ', below " ~ min_ratio ~ "' end"], '.',
    ],
    group_name='group_name', versus='versus', selected='x', total='n', ratio=ratio,
    adjusted_p=fairness_checks.decimals(sql, 'adjusted_p', 6),
  ) }}
  from flagged
  {#- A group that is behind many is reported against the ten that it is furthest behind. #}
  where loss = 'none' and place <= case when code = 'inconclusive' then 1 else 10 end
{%- endmacro %}
