# For .github/workflows/. It builds once, audits that image by its id, and only on exit 0 pushes the same id and signs
# the verdict. It expects the two secrets of `cosign generate-key-pair`.
name: Publish the image
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
  packages: write
env:
  IMAGE: ghcr.io/acme/task:${{ github.ref_name }}
jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - name: Install
        run: |
          npm ci --ignore-scripts
          # From a git URL, audit-cleanroom has yet to be built. `npm pack` runs its scripts, and none of this project's.
          if [ ! -d node_modules/audit-cleanroom/dist ]; then
            url=$(node -p 'require("./package-lock.json").packages["node_modules/audit-cleanroom"].resolved')
            packed=$(cd "$RUNNER_TEMP" && npm pack --silent "$url")
            npm install --no-save --ignore-scripts "$RUNNER_TEMP/$packed"
          fi
      - name: Build
        run: docker build --iidfile "$RUNNER_TEMP/image-id" .
      - name: Audit
        # "task" is a lasting id, which allow entries and baselines can name. Give each answer that the task has:
        # --patch, --test-patch, --answers. For a terminal task, name its folder in place of the id, and add --prove.
        # An answer that a later layer deletes is only a warning, and is still there for whoever pulls the image.
        run: >-
          npx --no-install audit-cleanroom task --image "$(cat "$RUNNER_TEMP/image-id")" --pull never
          --patch gold.patch --require-answers --fail-on warning --out "$RUNNER_TEMP/audit"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - uses: sigstore/cosign-installer@v4.0.0
        with:
          cosign-release: v3.0.4
      - name: Push
        run: |
          docker tag "$(cat "$RUNNER_TEMP/image-id")" "$IMAGE"
          docker push "$IMAGE" > "$RUNNER_TEMP/push.log"
      - name: Sign the verdict
        env:
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
        # --use-signing-config and --tlog-upload keep the statement out of Sigstore's public log.
        run: |
          cd "$RUNNER_TEMP"
          digest=$(grep -o 'sha256:[0-9a-f]\{64\}' push.log)
          jq .predicate audit/report.intoto.jsonl > predicate.json
          cosign attest --yes --key env://COSIGN_PRIVATE_KEY --type urn:audit-cleanroom:audit:v1 \
            --predicate predicate.json --use-signing-config=false --tlog-upload=false "$IMAGE@$digest"
