{# BigQuery runs a CTE again for each reference, and Spark cannot plan a long chain of them. There each big step is a
   table of its own. #}

{# Tables need a run of the test, and nothing that outlives it or exists only inside its SQL. #}
{% macro uses_scratch(scan) %}
  {% do return(
    'scratch_options' in scan.sql and flags.WHICH in ['build', 'test', 'retry']
    and not scan.relation.is_cte and config.get('store_failures_as') != 'view'
  ) %}
{% endmacro %}

{# Beside the model, whose readers may see its values. A source's schema is often read-only. #}
{% macro scratch_table(scan, name, owner) %}
  {% set home = target if model.file_key_name.startswith('sources.') else scan.relation %}
  {% do return(api.Relation.create(
    database=home.database, schema=home.schema, identifier='fairness_checks_{}_{}'.format(name, local_md5(owner))
  )) %}
{% endmacro %}

{% macro send(text) %}
  {% call statement(auto_begin=true) %}{{ text }}{% endcall %}
{% endmacro %}

{# Defines `name` as `query`, which may read the relations that were defined this way before it. #}
{% macro run_once(scan, name, query) %}
  {%- if fairness_checks.uses_scratch(scan) %}
    {%- set table = fairness_checks.scratch_table(scan, name, invocation_id ~ model.unique_id) %}
    {%- set earlier = 'with ' ~ scan.made.values() | join(', ') if scan.made else '' %}
    {%- do fairness_checks.send('create table {} {} as {} select * from ({}) as made'.format(
      table, scan.sql.scratch_options, earlier, query
    )) %}
    {%- do scan.made.update({table | string: '{} as (select * from {})'.format(name, table)}) %}
  {{ scan.made[table | string] }}
  {%- else %}
  {{ name }} as {{ scan.sql.once }} ({{ query }})
  {%- endif %}
{% endmacro %}

{# The test's own SQL. The steps' tables hold the model's values, so only the findings stay, until the next run. #}
{% macro conclude(scan, query) %}
  {%- if fairness_checks.uses_scratch(scan) %}
    {%- set table = fairness_checks.scratch_table(scan, 'findings', model.unique_id) %}
    {%- do fairness_checks.send('drop table if exists {}'.format(table)) %}
    {%- do fairness_checks.send('create table {} {} as {}'.format(table, scan.sql.scratch_options, query)) %}
    {%- for step in scan.made %}{% do fairness_checks.send('drop table ' ~ step) %}{% endfor %}
select * from {{ table }}
  {%- else %}{{ query }}{% endif %}
{% endmacro %}
