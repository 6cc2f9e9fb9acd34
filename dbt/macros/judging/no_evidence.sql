{# Tables with nothing to compare. #}

{# Absent evidence fails, unless this is one segment or stage of a test that judged others. Then a stage warns, and a
   segment is a note unless `each_segment` is to warn. Neither is a finding if everyone was selected or the segments'
   own tables say it. #}
{% macro no_evidence(plan, source='standing', all_selected='false', each_segment=false) -%}
  {%- set excused = '(single_stage or segment is not null) and judged_tables > 0' %}
  {%- set nobody, everyone = (
    ('everyone in a known group had the adverse result', 'nobody in a known group had the adverse result') if plan.adverse
    else ('nobody in a known group was selected', 'everyone in a known group was selected')
  ) %}
  {{ fairness_checks.table_finding(
    plan.sql,
    "case when " ~ excused ~ " then 'warn' else 'fail' end",
    "'no_evidence'",
    ['nothing to compare, as ', ["case
      when known_groups < 2 then 'there are fewer than two known groups'
        || case when speaks_for_most then '. Most known rows are in such segments' else '' end
      when known_x = 0 then '{}'
      when {} then '{}. If the model holds every applicant and that is expected, add `allow_all_selected: true`'
      else 'the reference group has no rows' end".format(nobody, all_selected, everyone)], '.'],
    selected='known_x', total='known_n',
  ) }}
  from (
    {#- Segments that keep the groups apart could hide any gap. Where they hold most rows, the largest of them warns. #}
    select *,
      segment is not null and known_groups < 2
        and 2 * sum(case when known_groups < 2 then known_n else 0 end) over (partition by family_id, together)
          > sum(known_n) over (partition by family_id, together)
        and row_number() over (partition by family_id, together, known_groups < 2 order by known_n desc, table_id) = 1
        as speaks_for_most
    from {{ source }}
    where heads_table and loss = 'none'
  ) as heads
  where not judgeable and not (({{ all_selected }} or together) and {{ excused }})
    and (not together or known_groups < 2 or known_x in (0, known_n))
    and (segment is null or judged_tables = 0 or {{ 'true' if each_segment else 'speaks_for_most' }})
{%- endmacro %}
