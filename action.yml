name: gitops-check
description: Checks that Argo CD can deploy this repository's Applications, and annotates the lines at fault
branding:
  icon: check-circle
  color: orange

inputs:
  paths:
    description: Files and folders to check, one per line. By default the repository's roots are found.
    default: ""
  base:
    description: Report only what is new since this revision. Empty reports everything.
    default: ${{ github.base_ref }}
  fail-on:
    description: Which of error, warning and unverified fail the step, with commas.
    default: error
  sarif:
    description: Also write a SARIF report to this file.
    default: ""
  args:
    description: Further flags, split at white space, such as --snapshot cluster.json.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .

# Inputs reach the scripts as variables: a branch name pasted into a script would be run as shell code.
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
      run: |
        into=$RUNNER_TEMP/gitops-check
        "$PYTHON" -m venv "$into/venv"
        "$into/venv/bin/python" -m pip install --quiet "${GITHUB_ACTION_PATH}[tools]"
        if ! command -v helm >/dev/null || ! command -v kustomize >/dev/null; then
          "$into/venv/bin/python" "$GITHUB_ACTION_PATH/scripts/install_tools.py" render --into "$into/tools"
        fi

    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PATHS: ${{ inputs.paths }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        SARIF: ${{ inputs.sarif }}
        ARGS: ${{ inputs.args }}
      run: |
        into=$RUNNER_TEMP/gitops-check
        # Last, so that a helm or kustomize that the workflow chose comes first.
        export PATH=$PATH:$into/tools/bin
        words=(check "--fail-on=$FAIL_ON" -o text -o github -o "markdown=$GITHUB_STEP_SUMMARY")
        if [[ $BASE ]]; then words+=("--base=$BASE"); fi
        if [[ $SARIF ]]; then words+=(-o "sarif=$SARIF"); fi
        while IFS= read -r path; do
          if [[ $path ]]; then words+=("--filename=$path"); fi
        done <<<"$PATHS"
        set -f
        # shellcheck disable=SC2086
        "$into/venv/bin/gitops-check" "${words[@]}" $ARGS
