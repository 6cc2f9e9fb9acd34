{# The one scan of the model. It groups by raw values and numeric comparisons, and nothing else. #}

{# What the scan is to read, which the `read_` macros fill in.

   columns  the type of each of the model's columns.
   grouped  the expressions to group by. The count table calls them raw_0, raw_1 and so on.
   asked    those names, once for each time that one was asked for.
   texts    the type of each of them that is a label.
   made     the scratch tables so far. #}
{% macro new_scan(model) %}
  {% set relation = fairness_checks.unfiltered(model) %}
  {% set scan = {
    'sql': fairness_checks.dialect(),
    'model': model,
    'relation': relation,
    'columns': {},
    'grouped': [],
    'asked': [],
    'texts': {},
    'made': {},
  } %}
  {% if not relation.is_cte and load_relation(relation) %}
    {% for column in adapter.get_columns_in_relation(relation) %}
      {% do scan.columns.update({column.name: column.dtype | lower}) %}
    {% endfor %}
  {% endif %}
  {% do return(scan) %}
{% endmacro %}

{# With a `where` config, dbt hands a test the text of a subquery in place of the relation. #}
{% macro unfiltered(tested) %}
  {% if tested is not string %}
    {% do return(tested) %}
  {% elif model.file_key_name.startswith('sources.') %}
    {% do return(source(*model.sources[-1])) %}
  {% endif %}
  {% set target = model.refs[-1] %}
  {% do return(ref(*[target.get('package'), target.name] | select, version=target.get('version'))) %}
{% endmacro %}

{# A column's SQL and type. Where dbt cannot list the columns, each is read as text: right for any type, but slower. #}
{% macro find_column(scan, name) %}
  {% set found = [name] if name in scan.columns else [] %}
  {% for column in scan.columns if not found and column | lower == name | lower %}{% do found.append(column) %}{% endfor %}
  {% if scan.columns and not found %}
    {% do fairness_checks.refuse(
      'the model has no column {!r}. Its columns are {}.'.format(name, scan.columns | join(', '))
    ) %}
  {% elif not found and modules.re.fullmatch('[A-Za-z_][A-Za-z0-9_]*', name) %}
    {% do return({'sql': 'tested.' ~ name, 'type': ''}) %}
  {% endif %}
  {% set exact = found[0] if found else name %}
  {% set mark = adapter.quote('x')[0] %}
  {% do return({'sql': 'tested.' ~ adapter.quote(exact.replace(mark, mark * 2)), 'type': scan.columns.get(exact, '')}) %}
{% endmacro %}

{# Group by `expression`, and return its name in the count table. #}
{% macro group_by(scan, expression) %}
  {% if expression not in scan.grouped %}{% do scan.grouped.append(expression) %}{% endif %}
  {% set raw = 'raw_' ~ scan.grouped.index(expression) %}
  {% do scan.asked.append(raw) %}
  {% do return(raw) %}
{% endmacro %}

{# Group by `expression` as a label, and return the columns that `labelled` has for it. #}
{% macro read_label(scan, expression, type='text') %}
  {% set raw = fairness_checks.group_by(scan, expression) %}
  {% do scan.texts.update({raw: type}) %}
  {% do return({'key': raw ~ '_key', 'name': raw ~ '_name', 'quoted': raw ~ '_quoted', 'kind': raw ~ '_kind'}) %}
{% endmacro %}

{% macro read_column(scan, name) %}
  {% set column = fairness_checks.find_column(scan, name) %}
  {% do return(fairness_checks.read_label(scan, column.sql, column.type)) %}
{% endmacro %}

{# A column's `value` as a number, and the `type` that a cutoff takes. Where it has no number, a numeric column
   `is_absent`, and any other has `other_text`. #}
{% macro number_in(scan, name) %}
  {% set sql = scan.sql %}
  {% set column = fairness_checks.find_column(scan, name) %}
  {% set whole = modules.re.fullmatch('u?(tiny|small|big|huge)?int(eger|64)?|long|short', column.type) %}
  {% set decimal = modules.re.match('(big)?numeric|decimal|number', column.type) %}
  {% set binary = modules.re.fullmatch('real|float(64)?|double( precision)?', column.type) %}
  {% if whole or decimal or binary %}
    {% do return({
      'value': column.sql,
      'type': (column.type if column.type in sql.single_types else sql.double) if binary else none,
      'is_absent': '({} is null{})'.format(column.sql, '' if whole else ' or ' ~ sql.is_nan.format(number=column.sql)),
    }) %}
  {% endif %}
  {% set text = 'cast({} as {})'.format(column.sql, sql.text) %}
  {% set blanks = ' \t\n\v\f\r\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000' %}
  {% set trimmed = sql.trim.format(text=text, marks=fairness_checks.literal(sql, blanks)) %}
  {% set plain = '[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?0*[0-9]{1,3})?' %}
  {% set bare, padded = fairness_checks.matches(sql, text, plain), fairness_checks.matches(sql, trimmed, plain) %}
  {% do return({
    'value': 'cast(case when {} then {} when {} then {} end as {})'.format(bare, text, padded, trimmed, sql.double),
    'type': sql.double,
    'other_text': "case when {} or {} then null else coalesce({}, '') end".format(bare, padded, text),
  }) %}
{% endmacro %}

{# Group by whether the number is `absent`, and by what the column holds then, as the label `other`. #}
{% macro read_number(scan, name) %}
  {% set number = fairness_checks.number_in(scan, name) %}
  {% if 'is_absent' in number %}
    {% set absent = fairness_checks.group_by(scan, number.is_absent) %}
    {% do return(dict(number, absent=absent, other={'key': "''", 'quoted': "''", 'kind': "'unknown'"})) %}
  {% endif %}
  {% set absent = '({} is not null)'.format(fairness_checks.group_by(scan, number.other_text)) %}
  {% do return(dict(number, absent=absent, other=fairness_checks.read_label(scan, number.other_text))) %}
{% endmacro %}

{# Whether a number is one of `codes`, such as an age of 999 or the word declined. #}
{% macro is_coded(scan, number, codes) %}
  {% set numeric = [] %}
  {% for code in codes if modules.re.fullmatch('[+-]?[0-9]+([.][0-9]*)?', code | string) %}
    {% do numeric.append(fairness_checks.compare(scan, number, '=', fairness_checks.number('a code', code))) %}
  {% endfor %}
  {% do return('case when {} then {} else {} end'.format(
    number.absent, fairness_checks.among(scan.sql, number.other.key, codes), numeric | join(' or ') or 'false'
  )) %}
{% endmacro %}

{# The cutoff takes the column's own precision: 0.7 in a 32-bit column is at least 0.7. #}
{% macro compare(scan, number, operator, cutoff) %}
  {% set typed = "cast('{}' as {})".format(cutoff, number.type) if number.type else cutoff %}
  {% do return(fairness_checks.group_by(scan, '({} {} {})'.format(number.value, operator, typed))) %}
{% endmacro %}

{# Every combination of raw values, with its rows and the people that they stand for. #}
{% macro crossed(scan, weight) %}
  {%- set hashable = scan.texts.values() | reject('in', scan.sql.hashable_types) | list == [] %}
    select
      {%- for expression in scan.grouped %}
      {{ expression }} as raw_{{ loop.index0 }},
      {%- endfor %}
      count(*) as model_rows,
      cast({{ 'sum(' ~ weight ~ ')' if weight else 'count(*)' }} as bigint) as people,
      1 as margin
    from (select * from {{ scan.model }}) as tested
    group by {{ range(1, scan.grouped | length + 1) | join(', ') }}{{ scan.sql.by_hash if hashable }}
{% endmacro %}
