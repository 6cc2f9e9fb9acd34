{# A label such as All, whose rows count other labels' people again. #}

{# Defines `sums`: the labels whose name says that they are a sum, and whose counts are one. Every choice among 16
   smaller labels is tried. Among more, some would add up by chance, so only all of them are, with and without the
   unknown. Where every label has the word, as in "Black / Total", it sets none apart. #}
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
