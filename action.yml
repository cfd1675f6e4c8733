name: audit-cleanroom
description: Finds answers, hidden tests and secrets left in the container images of AI-agent benchmarks.
inputs:
  args:
    description: Targets and options, as on the command line. They are split at white space, and no shell reads them.
    default: ""
  out:
    description: The folder for the reports.
    default: audit-report
outputs:
  exit-code:
    description: 0 passed, 1 a finding fails, 2 wrong usage, 3 incomplete. The step fails unless it is 0.
    value: ${{ steps.audit.outputs.exit-code }}
runs:
  using: composite
  steps:
    - id: audit
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
      run: |
        # Used from a checkout of its repository, it has yet to be built.
        if [ ! -f "$GITHUB_ACTION_PATH/dist/cli/main.js" ]; then
          if [ ! -f "$GITHUB_ACTION_PATH/scripts/build.mjs" ]; then
            echo "::error::audit-cleanroom came from a git URL and was not built. Use the Install step of its recipes/pull-request.yml."
            exit 2
          fi
          node "$GITHUB_ACTION_PATH/scripts/build.mjs"
        fi
        read -r -d '' -a args <<< "$ARGS" || true
        format=(--format github)
        for arg in "${args[@]}"; do case $arg in -f* | --format*) format=() ;; esac; done
        code=0
        node "$GITHUB_ACTION_PATH/dist/cli/main.js" "${args[@]}" "${format[@]}" --out "$OUT" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ "$code" != 2 ] && [ -f "$OUT/report.md" ]; then cat "$OUT/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$code"
