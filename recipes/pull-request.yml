# For .github/workflows/. It builds and audits the tasks under tasks/ that a pull request changes.
# A task's Dockerfile is the pull request's code, so the job has no secret and can write nothing.
name: Audit the changed tasks
on:
  pull_request:
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The commit is the pull request merged into its base, so its first parent is that base.
          fetch-depth: 2
          persist-credentials: false
      - run: npm ci --ignore-scripts
      - name: Audit
        uses: ./node_modules/audit-cleanroom
        with:
          args: ./tasks --build --changed-since HEAD^1
          out: audit-report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit-report
          path: audit-report
