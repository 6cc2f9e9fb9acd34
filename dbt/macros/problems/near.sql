{# A listed value beside an unlisted one that is nearly the same: `is_near` in fairness_checks/labels.py. #}

{# Defines `near_spellings`, for the `conditions` that would take an unlisted value without a word. #}
{% macro near_spellings(sql, conditions) %}
  {%- set not_a_letter = '[ -/:-@\\[-`{-~\xa1-\xbf\xd7\xf7\u0300-\u036f\u2000-\u2bff\u3000-\u3004]+' %}
  {#- Under an outcome's lone `none_of`, or an adverse one's lone `one_of`, a rejection that is mistyped in only
      some rows would select them. #}
  {%- set selecting = [0] %}
  {%- for condition in conditions %}
    {%- if (condition.none_of or condition.adverse) and 'keeps' not in condition %}{% do selecting.append(loop.index) %}{% endif %}
  {%- endfor %}
  one_row as (select 1 as one),
  list_values as (
    {%- for condition in conditions %}
    {%- set listed = condition.one_of + condition.none_of + condition.withdrawn %}
    {%- set key = condition.label.key %}
    {%- set keys, phrases = [], [] %}
    {%- for value in listed %}
      {%- do keys.append(fairness_checks.key_of(sql, value)) %}
      {%- do phrases.append(fairness_checks.literal(sql, 'column {!r} names {!r}'.format(condition.column, value))) %}
    {%- endfor %}
    {{ 'union all ' if not loop.first }}select {{ loop.index }} as list_number, {{ key }} as label_key,
      cast(null as {{ sql.text }}) as listed,
      min(case when {{ condition.scope }} and not {{ fairness_checks.among(sql, key, listed) }}
        and not {{ fairness_checks.means(sql, key, 'no_outcome') }} then {{ condition.label.quoted }} end) as unlisted
    from cells
    group by {{ key }}
    union all
    select {{ loop.index }}, {{ fairness_checks.at_step(keys) }}, {{ fairness_checks.at_step(phrases) }}, null
    from ({{ sql.steps.format(rows='one_row', last=listed | length - 1) }}) as numbered
    {%- endfor %}
  ),
  {#- Codes are never near: the digits must agree, and so must single letters and Roman numerals. #}
  {%- set words = "' ' || " ~ fairness_checks.replace_all(sql, 'label_key', not_a_letter, '  ') ~ " || ' '" %}
  {%- set marked = fairness_checks.replace_all(sql, words, ' ([a-z]|[ivx]{2,4}) ', ' <\\1> ') %}
  list_words as {{ sql.once }} (
    select list_number, listed, unlisted,
      {{ fairness_checks.replace_all(sql, 'label_key', not_a_letter, '') }} as letters,
      case when {{ fairness_checks.matches(sql, 'label_key', '-[0-9].*') }} then '-' else '' end
        || trim({{ fairness_checks.replace_all(sql, 'label_key', '[^0-9]+', ' ') }}) as digits,
      replace({{ fairness_checks.replace_all(sql, marked, ' [^ <]+', '') }}, ' ', '') as codes
    from (
      select *,
        min(case when listed is null then 0 else 1 end) over (
          partition by list_number, case
            when {{ fairness_checks.means(sql, 'label_key', 'yes') }} then '1'
            when {{ fairness_checks.means(sql, 'label_key', 'no') }} then '0'
            else label_key
          end
        ) = 1 as absent
      from list_values
    ) as marked
    where absent or unlisted is not null or list_number in ({{ selecting | join(', ') }})
  ),
  word_pairs as {{ sql.once }} (
    select wanted.listed, seen.unlisted, wanted.letters as a, seen.letters as b,
      least(length(wanted.letters), length(seen.letters)) as shorter,
      greatest(length(wanted.letters), length(seen.letters)) as longer
    from (select * from list_words where listed is not null) as wanted
    full join (select * from list_words where unlisted is not null) as seen
      on seen.list_number = wanted.list_number and seen.digits = wanted.digits
    where coalesce(
      abs(length(wanted.letters) - length(seen.letters)) <= 3 and (wanted.codes = seen.codes or wanted.letters = seen.letters),
      false
    )
  ),
  {#- The first letter keeps `selected` from `rejected`, and `active` from `inactive`. #}
  editable as (
    select listed, unlisted, a, b, longer >= 6 and substr(a, 1, 1) = substr(b, 1, 1) as twice
    from word_pairs
    where longer >= 4
  ),
  {{ fairness_checks.edited(sql, 'edited_once', 'editable') }},
  editable_again as (select * from edited_once where twice or a = b),
  {{ fairness_checks.edited(sql, 'edited_twice', 'editable_again') }},
  near_spellings as (
    select listed, unlisted from edited_twice where a = b
    union all
    select listed, unlisted
    from word_pairs
    where (shorter > 0 and a = b)
      or (shorter >= 4 and substr(a, 1, shorter) = substr(b, 1, shorter))
      {#- Every order of three letters is a rotation, forwards or backwards. #}
      or (shorter = 3 and longer = 3 and a || a || ' ' || reverse(a || a) like '%' || b || '%')
  )
{% endmacro %}

{# Defines `name`: what is left of words `a` and `b` after their common start and each possible edit there. An edit
   drops a letter from either, changes one, or swaps two. #}
{% macro edited(sql, name, source) %}
  {{ name }}_rests as (
    select listed, unlisted, twice, substr(a, max(step) + 1) as rest_a, substr(b, max(step) + 1) as rest_b
    from ({{ sql.steps.format(rows=source, last='length(a)') }}) as starts
    where substr(a, 1, step) = substr(b, 1, step)
    group by listed, unlisted, twice, a, b
  ),
  {{ name }} as (
    select listed, unlisted, twice,
      substr(rest_a, case step when 0 then 1 when 3 then 3 else 2 end) as a,
      substr(rest_b, case step when 1 then 1 when 3 then 3 else 2 end) as b
    from ({{ sql.steps.format(rows=name ~ '_rests', last=3) }}) as edits
    where step < 3 or substr(rest_a, 1, 2) = reverse(substr(rest_b, 1, 2))
  )
{% endmacro %}

{% macro near_problems(sql) -%}
  select 'unmatched_values' as code, {{ fairness_checks.sentence(sql, [
    'The list for ', ['listed'], ', but not ', ['min(unlisted)'], ', which is in the data and nearly the same. Correct the list.'
    ~ ' If they really differ, list every value, under `one_of` or `none_of`.',
  ]) }} as message
  from near_spellings
  group by listed
{%- endmacro %}
