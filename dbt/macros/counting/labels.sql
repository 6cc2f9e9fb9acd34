{# When two spellings are one label. A test holds these lists and rules to fairness_checks/labels.py. #}

{% macro vocabulary() %}
  {% do return({
    'missing': ['', 'nan', 'null', '\\n', '<na>'],
    'no_outcome': ['', 'nan', 'null', '\\n', '<na>', 'na', 'none', 'n/a', '#n/a'],
    'ambiguous': ['na', 'none'],
    'total': ['total', 'totals', 'total:', 'grand total', 'subtotal'],
    'sum': [
      'all', 'both', 'combined', 'everybody', 'everyone', 'minorit(y|ies)', 'overall', 'sum', '(sub)?totals?',
      'alle', 'ambos', 'ensemble', 'gesamt', 'insgesamt', 'todas', 'todos', 'totaal', 'tous', 'toutes',
    ],
    'yes': ['1', 'true', 'yes', 'y'],
    'no': ['0', 'false', 'no', 'n'],
  }) %}
{% endmacro %}

{# Rewrites from lower-case text to its key. Each part of "F / 01" is a label, so they put every part between tabs. #}
{% macro key_rules() %}
  {% do return([
    ('[_ ]+', ' '),
    ('^ ?([^ ].*[^ ]|[^ ]?) ?$', '\t\\1\t'),
    (' / ', '\t\t'),
    ('[. ]+\t', '\t'),
    ('\tf\t', '\tfemale\t'),
    ('\tm\t', '\tmale\t'),
    ('\t([+-]?[0-9]+),0\t', '\t\\1\t'),
    ('\t[+]([0-9]+([.][0-9]*)?)\t', '\t\\1\t'),
    ('\t(-?)0*([0-9]+([.][0-9]*)?)\t', '\t\\1\\2\t'),
    ('\t(-?[0-9]+[.][0-9]*[1-9])0+\t', '\t\\1\t'),
    ('\t(-?[0-9]+)[.]0*\t', '\t\\1\t'),
    ('\t-0\t', '\t0\t'),
    ('^\t(.*)\t$', '\\1'),
    ('\t\t', ' / '),
  ]) %}
{% endmacro %}

{# Plain words and whole numbers, whose key is their lower case. #}
{% macro plain_label() %}
  {% do return('[A-Za-z][A-Za-z0-9 -]*[A-Za-z0-9]|[1-9][0-9]*|0?') %}
{% endmacro %}

{# Characters that have another spelling, which this warehouse cannot find: Roman numerals, circled, half-width and
   joined letters without NFKC, and separate accents too without NFC. #}
{% macro unfoldable(sql) %}
  {% set variants = '\u2160-\u217f\u2460-\u24ea\u3200-\u33ff\ufb05-\ufdff\ufe70-\ufefc\uff61-\uffdc\U0001d400-\U0001d7ff' %}
  {% set accents = '\u0300-\u036f\u1100-\u11ff\u3099\u309a' %}
  {% do return({'NFKC': none, 'NFC': '[' ~ variants ~ ']', none: '[' ~ variants ~ accents ~ ']'}[sql.normal_form]) %}
{% endmacro %}

{# A value as it is shown: trimmed, with plain spaces. #}
{% macro spelling(sql, text) %}
  {% set spaces = '[ \t-\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+' %}
  {% set visible = fairness_checks.replace_all(sql, text, '[\u200b\ufeff]', '') %}
  {% do return('trim(' ~ fairness_checks.replace_all(sql, visible, spaces, ' ') ~ ')') %}
{% endmacro %}

{# Equal for all spellings of one label. #}
{% macro label_key(sql, spelled) -%}
  {%- set single = {'\u2019': "'", '\u03c2': '\u03c3'} %}
  {%- set joined = {'\xdf': 'ss'} %}
  {%- if sql.normal_form != 'NFKC' %}
    {%- for code in range(33, 127) %}{% do single.update({'%c' % (code + 65248): ('%c' % code).lower()}) %}{% endfor %}
    {%- do single.update(zip('\xb5\u017f\xaa\xba\xb9\xb2\xb3\u2011', '\u03bcsao123\u2010')) %}
    {%- do joined.update(zip('\ufb00\ufb01\ufb02\ufb03\ufb04\u0133\u2122\u2026', 'ff fi fl ffi ffl ij tm ...'.split())) %}
  {%- endif %}
  {%- set folded = namespace(text='translate({}, {}, {})'.format(
    sql.lower.format(text=sql.normalize.format(text=spelled)),
    fairness_checks.literal(sql, single | join),
    fairness_checks.literal(sql, single.values() | join),
  )) %}
  {%- for mark, letters in joined.items() %}
    {%- set folded.text = "replace({}, '{}', '{}')".format(folded.text, mark, letters) %}
  {%- endfor %}
  {%- for pattern, replacement in fairness_checks.key_rules() %}
    {%- set folded.text = fairness_checks.replace_all(sql, folded.text, pattern, replacement) %}
  {%- endfor -%}
  case when {{ fairness_checks.matches(sql, spelled, fairness_checks.plain_label()) }} then lower({{ spelled }})
  else {{ folded.text }} end
{%- endmacro %}

{# The key of a label from the test's arguments, as SQL. Only the warehouse can normalise other than ASCII. #}
{% macro key_of(sql, label) %}
  {% set key = namespace(text=(label | string).split() | join(' ')) %}
  {% if not key.text.isascii() %}
    {% if fairness_checks.unfoldable(sql) and modules.re.search(fairness_checks.unfoldable(sql), key.text) %}
      {% do fairness_checks.refuse(
        "this warehouse cannot match the other spellings of {!r}. Write it in Unicode's form NFKC.".format(label), true
      ) %}
    {% endif %}
    {% set spelled = fairness_checks.spelling(sql, fairness_checks.literal(sql, key.text)) %}
    {% do return(fairness_checks.label_key(sql, spelled)) %}
  {% endif %}
  {% set key.text = key.text | lower %}
  {% if not modules.re.fullmatch(fairness_checks.plain_label(), key.text) %}
    {% for pattern, replacement in fairness_checks.key_rules() %}
      {% set key.text = modules.re.sub(pattern, replacement, key.text) %}
    {% endfor %}
  {% endif %}
  {% do return(fairness_checks.literal(sql, key.text)) %}
{% endmacro %}

{# Also equal across the spellings of yes, and of no. #}
{% macro match_key_of(sql, label) %}
  {% set key, words = fairness_checks.key_of(sql, label), fairness_checks.vocabulary() %}
  {% do return("'1'" if key[1:-1] in words['yes'] else "'0'" if key[1:-1] in words['no'] else key) %}
{% endmacro %}

{# Whether `key` is one of `labels`. Unless `exact`, 1, true, yes and y stand for each other. #}
{% macro among(sql, key, labels, exact=false) %}
  {% set words = fairness_checks.vocabulary() %}
  {% set keys = [] %}
  {% for label in labels %}
    {% do keys.append(fairness_checks.key_of(sql, label)) %}
    {% for answer, switch in [('yes', "'on'"), ('no', "'off'")] if keys[-1][1:-1] in words[answer] %}
      {% if not exact %}
        {% do keys.insert(0, fairness_checks.literals(sql, words[answer])) %}
      {% endif %}
      {# dbt's YAML reads yes, true and on alike, so any of them may be what was typed. #}
      {% if label is boolean %}{% do keys.insert(0, switch) %}{% endif %}
    {% endfor %}
  {% endfor %}
  {% do return('{} in ({})'.format(key, keys | join(', ')) if keys else 'false') %}
{% endmacro %}

{% macro means(sql, key, meaning) -%}
  {{ key }} in ({{ fairness_checks.literals(sql, fairness_checks.vocabulary()[meaning]) }})
{%- endmacro %}
