{# Problems with the labels of a group or `by` column. #}

{# Defines `column_values`: each label in scope, and the unknown as a null key. A label is `mixed` if its rows differ
   in a way that one person's could not: in outcome for a group, and in each attribute for a segment. #}
{% macro column_values(plan) %}
  {%- set sql = plan.sql %}
  column_labels as (
    {%- for part in plan.groups + plan.segment.parts %}
    {%- set is_group = loop.index <= plan.groups | length %}
    {%- set people = 'case when margin = {} then people else 0 end'.format(part.margin) %}
    {%- set selected = 'sum(case when first_not_passed > {} then {} else 0 end)'.format(plan.steps | length, people) %}
    {{ 'union all ' if not loop.first }}select
      {{ part.key_column if is_group else part.key }} as label_key,
      {{ loop.index }} as column_number,
      {{ fairness_checks.literal(sql, '{!r}'.format(part.column)) }} as column_name,
      {{ is_group | lower }} as is_group,
      min({{ part.quoted }}) as quoted,
      min(case when {{ part.get('is_named', 'false') }} then null else {{ part.kind }} end) as unnamed_kind,
      {%- for group in plan.groups %}
      {%- set key = "case when margin = {} then coalesce({}, '') end".format(group.margin, group.key_column) %}
      {{ selected ~ ' not in (0, sum(people))' if is_group else 'min({0}) <> max({0})'.format(key) }} as mixed_{{ loop.index }},
      {%- endfor %}
      {{ selected }} as selected,
      sum({{ people }}) as people
    from cells
    {#- Bins are the test's own labels. #}
    where {{ 'false' if 'is_unreadable' in part else 'in_scope' }}{{ ' and margin = ' ~ part.margin if is_group }}
    group by 1
    {%- endfor %}
  ),
  column_values as {{ sql.once }} (
    select *,
      is_group and unnamed_kind is not null and case
        {#- In a run of codes, 9 only follows 8. #}
        when {{ fairness_checks.matches(sql, 'label_key', '9+') }}
          then max(case when label_key = stem || '8' then 1 else 0 end) over (partition by column_number, stem) = 0
        when label_key = 'x'
          then max(case when label_key in ('female', 'male') then 1 else 0 end) over (partition by column_number) = 1
        else unnamed_kind = 'suspect' or label_key = 'u' or {{ fairness_checks.means(sql, 'label_key', 'ambiguous') }}
          or {{ fairness_checks.matches(sql, 'label_key', '-9+') }}
      end as doubtful,
      unnamed_kind is not null and ({{ fairness_checks.is_street(sql, 'label_key') }}
        or (is_group and {{ fairness_checks.matches(sql, 'label_key', '(.*[^0-9.,])?[0-9]{7}.*') }})) as may_be_private
    from (select *, substr(label_key, 1, greatest(length(label_key) - 1, 0)) as stem from column_labels) as stemmed
  )
{% endmacro %}

{% macro values_where(test) -%}
  sum(case when {{ test }} then 1 else 0 end)
{%- endmacro %}

{% macro column_problems(plan) %}
  {% set sql = plan.sql %}
  {% set column = ['Column ', ['min(column_name)']] %}
  {% set is_group = fairness_checks.values_where('is_group') ~ ' > 0' %}
  {% set small = fairness_checks.values_where('people < 30') %}
  {% set looks_like_an_id -%}
    (count(*) >= 10 and sum(people) < 2 * count(*))
    or ({{ is_group }} and count(*) >= 50 and 10 * {{ fairness_checks.values_where('people < 5') }} >= 9 * count(*))
    or ({{ is_group }} and count(*) > 2000)
    {#- People whose rows are repeated: the median is under 30, and hardly any is mixed. #}
    or (count(*) >= 10 and count(unnamed_kind) > 0
      and (2 * {{ small }} > count(*) or (2 * {{ small }} = count(*)
        and max(case when people < 30 then people end) + min(case when people >= 30 then people end) < 60))
      {%- for _ in plan.groups %}
      and 100 * {{ fairness_checks.values_where('mixed_' ~ loop.index) }} <= count(*)
      {%- endfor %}
      and (not {{ is_group }} or sum(selected) not in (0, sum(people))))
  {%- endset %}
  {% set identifiers = fairness_checks.values_where("unnamed_kind = 'identifier'") %}
  {% set mostly_rare = '2 * {} > {}'.format(
    fairness_checks.rows_where('may_be_private and people < 5', 'people'), fairness_checks.rows_where('may_be_private', 'people')
  ) %}
  {% set total = 'unnamed_kind is not null and ' ~ fairness_checks.means(sql, 'label_key', 'total') %}
  {% do return([
    ('too_many_groups', looks_like_an_id, column + [
      ' has ', ['count(*)'], ' different values in ', ['sum(people)'], ' rows, so it looks like a name, an id or a raw'
      ~ ' number. An attribute may have up to 2,000 groups. Use another column, `bins` or `labels`.',
    ]),
    ('personal_value', identifiers ~ ' > 0 or ' ~ mostly_rare, column + [
      " holds what looks like a person's address, id or telephone number. Use another column, or correct those rows.",
    ]),
    ('doubtful_label', fairness_checks.values_where('doubtful') ~ ' > 0', column + [
      ' holds ', ['min(case when doubtful then quoted end)'], ', which may be a group or may mean no answer. List it'
      ~ " under the attribute's `unknown`, or name it in `labels`.",
    ]),
    ('total_row', fairness_checks.values_where(total) ~ ' > 0', column + [
      " holds a spreadsheet's total. Leave it out with `filters`, or name it in `labels` if it is real.",
    ]),
  ]) %}
{% endmacro %}

{# Defines `sums`: the labels, such as All, whose name says that they are a sum, and whose counts are one. Every choice
   among 16 smaller labels is tried. Among more, some would add up by chance, so only all of them are, with and without
   the unknown. Where every label has the word, as in "Black / Total", it sets none apart. #}
{% macro sums(sql) %}
  {%- set words = '(.*[^a-z0-9])?(' ~ fairness_checks.vocabulary().sum | join('|') ~ ')([^a-z0-9].*)?' %}
  named_like_sums as {{ sql.once }} (
    select *
    from (
      select *, min(case when says_so then 1 else 0 end) over (partition by column_number) as all_say_so
      from (
        select *,
          unnamed_kind is not null and label_key not like '%other%' and {{ fairness_checks.matches(sql, 'label_key', words) }} as says_so
        from column_values
        where label_key is not null
      ) as marked
    ) as compared
    where says_so and all_say_so = 0
  ),
  addends as {{ sql.once }} (
    select whole.column_number, whole.column_name, whole.label_key, whole.quoted, whole.people, whole.selected,
      part.label_key as part_key, part.people as part_people, part.selected as part_selected,
      row_number() over (partition by whole.column_number, whole.label_key order by part.label_key) - 1 as place,
      count(*) over (partition by whole.column_number, whole.label_key) as parts
    from named_like_sums as whole
    join column_values as part
      on part.column_number = whole.column_number and part.people < whole.people and part.selected <= whole.selected
  ),
  sums as (
    select distinct column_name, quoted
    from ({{ sql.steps.format(
      rows='addends', last='cast(case when parts > 16 then 1 else power(2, parts) - 1 end as integer)'
    ) }}) as choices
    where case
      when parts > 16 then step = 0 or part_key is not null
      else mod(cast(floor(step / power(2, place)) as integer), 2) = 1
    end
    group by column_number, column_name, label_key, quoted, people, selected, step
    having sum(part_people) = people and sum(part_selected) = selected
  )
{% endmacro %}

{% macro sum_problems(sql) -%}
  select 'total_row' as code, {{ fairness_checks.sentence(sql, [
    'Column ', ['column_name'], ' holds ', ['quoted'], ", whose counts are the sum of other labels', so people would be"
    ~ ' counted twice. Leave it out with `filters`, or name it in `labels` if it is real.',
  ]) }} as message
  from sums
{%- endmacro %}
