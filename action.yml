name: fairness-checks
description: Fail the job when a batch of automated decisions treats groups unequally.

inputs:
  policy:
    description: The policy file.
    required: true
  data:
    description: A file, folder, glob or URL, in place of the policy's own.
    default: ""
  out:
    description: Where the reports go.
    default: fairness-reports
  strict:
    description: Block on warnings too (true or false).
    default: "false"
  extras:
    description: Extras to install, such as postgres or s3, separated by commas.
    default: ""
  artifact:
    description: What the uploaded reports' name starts with. Empty uploads nothing.
    default: fairness-reports

outputs:
  status:
    description: pass, warn, fail, or error when there was no verdict.
    value: ${{ steps.gate.outputs.status }}
  artifact:
    description: The whole name that the reports were uploaded under.
    value: ${{ steps.artifact.outputs.name }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false
    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/fairness-checks"
        "$RUNNER_TEMP/fairness-checks/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - id: gate
      name: Gate
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        DATA: ${{ inputs.data }}
        OUT: ${{ inputs.out }}
        STRICT: ${{ inputs.strict }}
      run: |
        arguments=(run "$POLICY" --out "$OUT" --format markdown)
        if [ -n "$DATA" ]; then arguments+=(--data "$DATA"); fi
        case "$STRICT" in
          true) arguments+=(--strict) ;;
          false) ;;
          *) echo "strict must be true or false." >&2; exit 2 ;;
        esac
        summary="$RUNNER_TEMP/fairness-checks.md"
        code=0
        "$RUNNER_TEMP/fairness-checks/bin/fairness-checks" "${arguments[@]}" >"$summary" || code=$?
        tee -a "$GITHUB_STEP_SUMMARY" <"$summary"
        status=$(sed -n '1s/^# \([A-Z]*\):.*/\1/p' "$summary" | tr '[:upper:]' '[:lower:]')
        echo "status=${status:-error}" >>"$GITHUB_OUTPUT"
        exit "$code"
    - id: artifact
      name: Name the reports
      if: ${{ !cancelled() && inputs.artifact != '' }}
      shell: bash
      env:
        ARTIFACT: ${{ inputs.artifact }}
        POLICY: ${{ inputs.policy }}
      # A run takes each name once. The job and its place in a matrix do not tell apart two uses in one job,
      # nor two calls of one workflow, so the name ends in a random part.
      run: |
        policy=${POLICY##*/}
        name="$ARTIFACT-$GITHUB_JOB-${policy%.*}-$(od -An -N4 -tx1 /dev/urandom | tr -d ' ')"
        echo "name=${name//[^[:alnum:]._-]/-}" >>"$GITHUB_OUTPUT"
    - name: Upload the reports
      if: ${{ !cancelled() && steps.artifact.outputs.name != '' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.artifact.outputs.name }}
        path: ${{ inputs.out }}
