{# Labels that mean no answer, as keys without their accents. A test holds these to fairness_checks/no_answers.py. #}

{% macro no_answers() %}
  {% do return({
    'spellings': [
      '#n/a', '-', '--', '?', 'blank', 'did not answer', 'did not disclose', 'missing', 'n.a', 'n/a', 'no answer',
      'no data', 'no response', 'not answered', 'not applicable', 'not available', 'not collected', 'not declared',
      'not disclosed', 'not given', 'not known', 'not provided', 'not recorded', 'not reported', 'not specified',
      'not stated', 'other or unknown', 'other / unknown', 'other/unknown', 'unanswered', 'undeclared', 'undisclosed',
      'unk', 'unreported', 'unspecified', 'k.a', 'k. a', 'keine antwort', 'nicht angegeben', 'nicht bekannt',
      'ohne angabe', 'unbekannt', 'inconnu', 'inconnue', 'non communique', 'non declare', 'non precise',
      'non renseigne', 'non renseignee', 'non specifie', 'pas de reponse', 'sans reponse', 'desconocida',
      'desconocido', 'no consta', 'no contesta', 'no declarado', 'no especificado', 'no indicado', 'no informado',
      'no responde', 'no sabe/no contesta', 'ns/nc', 'sin dato', 'sin datos', 'sin especificar', 'sin respuesta',
      'desconhecida', 'desconhecido', 'ignorada', 'ignorado', 'nao declarada', 'nao declarado', 'nao especificado',
      'nao informada', 'nao informado', 'nao respondeu', 'sem declaracao', 'sem informacao', 'sem resposta',
      'geen antwoord', 'geen opgave', 'niet bekend', 'niet ingevuld', 'niet opgegeven', 'niet vermeld', 'onbekend',
    ],
    'openings': [
      'choose not', 'chose not', 'declin', 'do not want', 'do not wish', 'does not wish', "don't want", "don't wish",
      'information not provided', 'prefer not', 'prefers not', 'rather not', 'refus', 'unknown', 'keine angabe',
      'mochte ich nicht', 'mochte keine', 'mochte nicht', 'ne souhaite pas', 'prefere ne pas', 'prefiero no',
      'prefiro nao', 'liever niet', 'wil ik niet', 'wil niet', 'zeg ik liever niet',
    ],
    'subjects': ['i would', "i'd", 'i', 'would', 'applicant', 'candidate', 'patient', 'ich', 'je', 'ik'],
    'ending': ' not available',
  }) %}
{% endmacro %}

{% macro without_accents(key) -%}
  translate({{ key }}, 'àáâãäåçèéêëìíîïñòóôõöùúûüýÿ', 'aaaaaaceeeeiiiinooooouuuuyy')
{%- endmacro %}

{# Without a closing remark in brackets, or without the brackets if that is all there is. #}
{% macro without_bracket(sql, text) -%}
  coalesce(
    nullif({{ fairness_checks.replace_all(
      sql, fairness_checks.replace_all(sql, text, ' ?[(\\[][^()\\[\\]]*[)\\]]$', ''), '[.]+$', ''
    ) }}, ''),
    {{ fairness_checks.replace_all(sql, text, '^.(.*).$', '\\1') }}
  )
{%- endmacro %}

{# `texts` are the readings of one label, of which any may say so. #}
{% macro is_no_answer(sql, texts) -%}
  {%- set words = fairness_checks.no_answers() %}
  {%- set spellings = fairness_checks.literals(sql, words.spellings) %}
  {%- set phrase = '(({}) )?({}).*|.*{}'.format(words.subjects | join('|'), words.openings | join('|'), words.ending) %}
  {%- for text in texts %}
  {{ 'or ' if not loop.first }}{{ text }} in ({{ spellings }}) or {{ fairness_checks.matches(sql, text, phrase) }}
  {%- endfor %}
{%- endmacro %}

{# Whether a label has words that a refusal might have. #}
{% macro is_suspect(sql, text) %}
  {% set words = (fairness_checks.no_answers().openings + ['wish']) | join('|') %}
  {% do return(fairness_checks.matches(sql, text, '(.*[^a-z0-9])?(' ~ words ~ ').*|.*disclos.*')) %}
{% endmacro %}
