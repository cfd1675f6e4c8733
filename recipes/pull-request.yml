# For .github/workflows/. It builds, audits and proves the tasks under tasks/ that a pull request changes.
# A task's Dockerfile is the pull request's code, so the job has no secret and can write nothing.
# A pull request can also change what audits it. So give a code owner to this file, package.json, package-lock.json,
# .npmrc and any tarball that they name.
name: Audit the changed tasks
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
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
      - name: Install
        run: |
          npm ci --ignore-scripts
          # From a git URL, audit-cleanroom has yet to be built. `npm pack` runs its scripts, and none of this project's.
          if [ ! -d node_modules/audit-cleanroom/dist ]; then
            url=$(node -p 'require("./package-lock.json").packages["node_modules/audit-cleanroom"].resolved')
            packed=$(cd "$RUNNER_TEMP" && npm pack --silent "$url")
            npm install --no-save --ignore-scripts "$RUNNER_TEMP/$packed"
          fi
      - name: Audit
        uses: ./node_modules/audit-cleanroom
        with:
          # A maintainer accepts new allow entries by adding the label. That counts only for the run that it starts,
          # so a later push cannot ride on it. After a push or another label, take it off and add it again.
          args: >-
            ./tasks --build --prove --fail-on warning --changed-since HEAD^1
            ${{ github.event.label.name == 'accept-allow-entries' && '--accept-config-changes' || '' }}
          out: audit-report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: audit-report
          path: audit-report
