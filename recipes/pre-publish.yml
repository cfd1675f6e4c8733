# For .github/workflows/. It builds once, audits that image by its id, and pushes the same id only on exit 0.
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
      - run: npm ci
      - name: Build
        run: docker build --iidfile "$RUNNER_TEMP/image-id" .
      - name: Audit
        # The template gives the task a lasting id, which allow entries and baselines can name.
        run: npx --no-install audit-cleanroom task --image "$(cat "$RUNNER_TEMP/image-id")" --pull never
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ secrets.GITHUB_TOKEN }}
      - name: Push
        run: |
          docker tag "$(cat "$RUNNER_TEMP/image-id")" "$IMAGE"
          docker push "$IMAGE"
