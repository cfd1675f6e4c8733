# For .gitlab-ci.yml. It reads the images from their registry, so the runner needs no engine and no privilege.
audit:
  image: node:22
  parallel: 4
  cache:
    key: audit-$CI_NODE_INDEX
    paths: [.audit-cache]
    when: always
  before_script:
    - npm ci
    # The job's own login, for the project's registry. For another registry, set the variable DOCKER_AUTH_CONFIG.
    - |
      export DOCKER_CONFIG=$(mktemp -d)
      login=$(printf '%s:%s' "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" | base64 -w 0)
      printf '{"auths":{"%s":{"auth":"%s"}}}' "$CI_REGISTRY" "$login" > "$DOCKER_CONFIG/config.json"
  script:
    - >-
      npx --no-install audit-cleanroom --targets targets.txt --source registry --no-start
      --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --cache-dir .audit-cache --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shards/*/report.json]

audit-report:
  image: node:22
  needs: [audit]
  when: always
  before_script:
    - npm ci
  script:
    - npx --no-install audit-cleanroom merge shards/*/report.json --out audit-report
  artifacts:
    when: always
    paths: [audit-report]
    reports:
      junit: audit-report/report.junit.xml
