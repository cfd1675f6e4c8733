# One pod for each shard, with no engine and no privilege. It expects:
#   the image of recipes/Dockerfile in your registry;
#   a ConfigMap `audit-input` with targets.txt, and audit.config.json if you have one;
#   a ReadWriteMany claim `audit-results`; and, for a private registry, a Secret `audit-login`,
#   as `kubectl create secret docker-registry` makes it.
# Afterwards: audit-cleanroom merge shards/*/report.json
apiVersion: batch/v1
kind: Job
metadata:
  name: audit-cleanroom
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 2
  # A leak is not tried again, and a bad config ends all. Anything else goes on where it stopped.
  podFailurePolicy:
    rules:
      - action: FailIndex
        onExitCodes: { operator: In, values: [1] }
      - action: FailJob
        onExitCodes: { operator: In, values: [2] }
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: audit
          image: registry.example.com/audit-cleanroom:0.1.0
          workingDir: /input
          command: [sh, -c]
          args:
            - >-
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`;
              exec audit-cleanroom --targets targets.txt --source registry --no-start
              --shard "$shard/4" --cache-dir "$RESULTS/cache" --out "$RESULTS/shards/$shard" --resume
          env:
            - { name: RESULTS, value: /results }
            - { name: DOCKER_CONFIG, value: /login }
          resources:
            requests: { cpu: "2", memory: 1Gi, ephemeral-storage: 12Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: input, mountPath: /input }
            - { name: login, mountPath: /login }
            - { name: results, mountPath: /results }
            - { name: spool, mountPath: /tmp }
      volumes:
        - { name: input, configMap: { name: audit-input } }
        - { name: login, secret: { secretName: audit-login, optional: true } }
        - { name: results, persistentVolumeClaim: { claimName: audit-results } }
        - { name: spool, emptyDir: {} }
