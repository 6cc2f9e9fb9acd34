{# Attributes and segments, as SQL on the count table. A null `key` is the unknown bucket. The keys and names of
   an intersection's parts, and the keys of several `by` columns, are joined by a tab, which no cleaned label holds. #}

{# Each attribute lists its `parts`, which are among `groups`, where a single-column entry is read once. #}
{% macro read_attributes(scan, options, intersections=true) %}
  {% if options.groups is none %}
    {% do fairness_checks.refuse('`groups` is required: a column, a list of columns or a mapping.') %}
  {% endif %}
  {% set defined = {} %}
  {% for name in (options.groups if options.groups is mapping else fairness_checks.many(options.groups)) %}
    {% set attribute = fairness_checks.name_of('an entry of `groups`', name) %}
    {% do defined.update({attribute: options.groups[name] if options.groups is mapping else attribute}) %}
  {% endfor %}
  {% set chosen = fairness_checks.many(options.only_groups) | map('string') | unique | list %}
  {% set attributes, groups = [], {} %}
  {% for name in chosen or defined %}
    {% set given = defined[fairness_checks.choice('only_groups', name, defined)] %}
    {% set single = given is string or given is mapping or given is not iterable %}
    {% if single or chosen or intersections %}
      {% set parts = [] %}
      {% for part in ([name] if single else fairness_checks.intersected(name, defined)) %}
        {% if part not in groups %}
          {% do groups.update({part: fairness_checks.read_group(scan, part, defined[part], groups | length + 1)}) %}
        {% endif %}
        {% do parts.append(groups[part]) %}
      {% endfor %}
      {% do attributes.append({
        'attribute': name,
        'parts': parts,
        'size': parts | length,
        'key': parts | join(" || '\t' || ", attribute='key_column'),
        'name': parts | join(" || '\t' || ", attribute='name_column'),
      }) %}
    {% endif %}
  {% endfor %}
  {% if not attributes %}{% do fairness_checks.refuse('`groups` names nothing to judge.') %}{% endif %}
  {% do return({'attributes': attributes, 'groups': groups.values() | list}) %}
{% endmacro %}

{% macro intersected(name, defined) %}
  {% set parts = defined[name] | map('string') | unique | list %}
  {% for part in parts if defined.get(part) is not string and defined.get(part) is not mapping %}
    {% do fairness_checks.refuse(
      'the intersection {!r} names {!r}, which is not a single-column entry of `groups`.'.format(name, part)
    ) %}
  {% endfor %}
  {% if parts | length < 2 %}
    {% do fairness_checks.refuse('the intersection {!r} needs two or more attributes.'.format(name)) %}
  {% endif %}
  {% do return(parts) %}
{% endmacro %}

{# `key` and `name` are SQL, which `cells` holds as `key_column` and `name_column`. They read the columns `raws`. #}
{% macro read_group(scan, name, given, number) %}
  {% set sql = scan.sql %}
  {% set asked_before = scan.asked | length %}
  {% set group = fairness_checks.settings(
    'the attribute {!r}'.format(name),
    {'column': given} if given is string else given,
    {'column': none, 'labels': {}, 'unknown': [], 'bins': []},
  ) %}
  {% set column = fairness_checks.name_of('`column` of ' ~ name, group.column) %}
  {% set unknown = fairness_checks.label_list('unknown', group.unknown) %}
  {% set renames = fairness_checks.renames(sql, name, group.labels, unknown) %}
  {% set label = fairness_checks.read_bins(scan, column, group.bins, unknown) if group.bins != []
    else fairness_checks.read_column(scan, column) %}

  {# A value's own entry comes before one that matches only as another spelling of yes or no. #}
  {% set cases = [] %}
  {% for exact in [true, false] %}
    {% for value, shown in renames %}
      {% set test = fairness_checks.among(sql, label.key, [value], exact) %}
      {% if test not in cases | map('first') %}{% do cases.append((test, shown)) %}{% endif %}
    {% endfor %}
  {% endfor %}
  {% set is_named = fairness_checks.among(sql, label.key, renames | map('last') | unique | list, exact=true) %}
  {% set key -%}
    case
      {%- for test, shown in cases %} when {{ test }} then {{ fairness_checks.key_of(sql, shown) }}{% endfor %}
      when {{ fairness_checks.among(sql, label.key, [] if group.bins != [] else unknown) }} then null
      when {{ is_named }} or {{ label.kind }} <> 'unknown' then {{ label.key }}
    end
  {%- endset %}
  {% set names -%}
    case
      {%- for test, shown in cases %} when {{ test }} then {{ fairness_checks.literal(sql, shown) }}{% endfor %}
      {%- for shown in renames | map('last') | unique %}
      when {{ label.key }} = {{ fairness_checks.key_of(sql, shown) }} then {{ fairness_checks.literal(sql, shown) }}
      {%- endfor %}
      else {{ label.name }} end
  {%- endset %}
  {% do return(dict(
    label,
    column=column,
    raws=scan.asked[asked_before:],
    key=key,
    name=names if renames else label.name,
    key_column='part_key_' ~ number,
    name_column='part_name_' ~ number,
    is_named=([is_named] + cases | map('first') | list) | join(' or '),
  )) %}
{% endmacro %}

{# `labels` as pairs of a value and its name. #}
{% macro renames(sql, attribute, labels, unknown) %}
  {% if labels is not mapping %}
    {% do fairness_checks.refuse('`labels` of {!r} must map values to names.'.format(attribute)) %}
  {% endif %}
  {% set meanings, pairs = {}, [] %}
  {% for value in unknown %}{% do meanings.update({fairness_checks.key_of(sql, value): none}) %}{% endfor %}
  {% for value in fairness_checks.label_list('labels', labels.keys()) %}
    {% set shown = fairness_checks.name_of('the label for {!r}'.format(value), labels[value]).split() | join(' ') %}
    {% if meanings.setdefault(fairness_checks.key_of(sql, value), shown) != shown %}
      {% do fairness_checks.refuse('{!r} is given two meanings in {!r}. Keep one.'.format(value, attribute)) %}
    {% endif %}
    {% do pairs.append((value, shown)) %}
  {% endfor %}
  {% do return(pairs) %}
{% endmacro %}

{# The key is empty where the number is missing or is one of `unknown`. #}
{% macro read_bins(scan, column, bins, unknown=[]) %}
  {% set sql = scan.sql %}
  {% set edges = [] %}
  {% for edge in fairness_checks.many(bins) %}{% do edges.append(fairness_checks.number('bins', edge)) %}{% endfor %}
  {% if edges != edges | unique | sort %}
    {% do fairness_checks.refuse('list the `bins` in ascending order, each once, not as {}.'.format(edges)) %}
  {% endif %}
  {% set number = fairness_checks.read_number(scan, column) %}
  {% set coded = fairness_checks.is_coded(scan, number, unknown) %}
  {% set name -%}
    case when {{ number.absent }} or {{ coded }} then ''
      {%- for edge in edges %}
      when {{ fairness_checks.compare(scan, number, '<', edge) }}
        then '{{ 'under' if loop.first else loop.previtem ~ ' to under' }} {{ edge }}'
      {%- endfor %}
      else '{{ edges[-1] }} and over' end
  {%- endset %}
  {% do return({
    'key': name,
    'name': name,
    'kind': "case when {} or {} then 'unknown' else 'plain' end".format(number.absent, coded),
    'quoted': number.other.quoted,
    'is_unreadable': "{} and not ({} or {} = 'unknown' or {})".format(
      number.absent, coded, number.other.kind, fairness_checks.means(sql, number.other.key, 'no_outcome'),
    ),
  }) %}
{% endmacro %}

{% macro read_segment(scan, options) %}
  {% set sql = scan.sql %}
  {% set keys, names, parts = [], [], [] %}
  {% for given in fairness_checks.many(options.by) %}
    {% set split = fairness_checks.settings('`by`', {'column': given} if given is string else given, {'column': none, 'bins': []}) %}
    {% set column = fairness_checks.name_of('an entry of `by`', split.column) %}
    {% set label = fairness_checks.read_bins(scan, column, split.bins) if split.bins != []
      else fairness_checks.read_column(scan, column) %}
    {% set blank = fairness_checks.means(sql, label.key, 'missing') %}
    {% do keys.append("case when {} then '' else {} end".format(blank, label.key)) %}
    {% do names.append("{} || case when {} then '(blank)' else {} end".format(
      fairness_checks.literal(sql, column ~ ' = '), blank, label.name
    )) %}
    {% set key = 'case when not {} then {} end'.format(blank, label.key) %}
    {% do parts.append(dict(label, column=column, key=key, margin=1)) %}
  {% endfor %}
  {% do return({
    'key': keys | join(" || '\t' || ") or "''",
    'name': names | join(" || ', ' || ") or 'cast(null as {})'.format(sql.text),
    'parts': parts,
  }) %}
{% endmacro %}
