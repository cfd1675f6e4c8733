import { folderWith } from './files.js';

export const SOLUTION = `#!/bin/sh
awk -F';' '$3 == "late" { minutes[$1] += $2 } END { for (line in minutes) print minutes[line], line }' /app/trams.csv > /tmp/delays
sort -rn /tmp/delays | sed -n '1s/^[0-9]* //p' > /app/worst-line.txt
`;
export const HIDDEN_TEST = `def test_the_worst_line_is_named():
    answer = open("/app/worst-line.txt").read().strip()
    assert answer == "harbour-loop-seventeen", "that is not the most delayed tram line"
`;
export const PATCH = `--- a/fares.py
+++ b/fares.py
@@ -1,2 +1,4 @@
 def fare(zones):
+    if zones > LARGEST_ZONE_COUNT or zones < 1:
+        raise ValueError("a ticket covers between one and nine zones")
     return zones * 120
`;
export const FROM = 'FROM cleanroom-sample/base\nLABEL cleanroom-test=1\nWORKDIR /app\n';

/** The same files, below a folder. An undefined one is left out. */
export const under = (folder, files) =>
  Object.fromEntries(
    Object.entries(files).flatMap(([name, data]) => (data === undefined ? [] : [[`${folder}/${name}`, data]])),
  );

export const harborTask = (folder, files) =>
  under(folder, {
    'task.toml': 'version = "1.0"\n',
    'instruction.md': 'Name the most delayed tram line.',
    'solution/solve.sh': SOLUTION,
    'tests/test_line.py': HIDDEN_TEST,
    'environment/Dockerfile': FROM,
    ...files,
  });

export const terminalTask = (folder, files) =>
  under(folder, {
    'task.yaml': 'instruction: Name the most delayed tram line.\n',
    'solution.sh': SOLUTION,
    'tests/test_line.py': HIDDEN_TEST,
    Dockerfile: FROM,
    ...files,
  });

export const sweTask = (folder, files) =>
  under(folder, {
    'task.yaml': `instance_id: ${folder.split('/').at(-1)}\nbase_commit: 1234e56\n`,
    'gold.patch': PATCH,
    'test.patch': '',
    ...files,
  });

/** A new folder with these tasks. */
export const benchmarkWith = (...tasks) => folderWith(Object.assign({}, ...tasks));

/** A compose file with the agent's service of Terminal-Bench. JSON is YAML. */
export const composeWith = (client, rest = {}) => ({
  'docker-compose.yaml': {
    ...rest,
    services: {
      client: { build: { dockerfile: 'Dockerfile' }, command: ['sleep', '600'], ...client },
      ...rest.services,
    },
  },
});

export const COMMIT_ALL =
  'git init -q -b main; git add -A; git -c user.name=dev -c user.email=dev@example.com commit -qm tasks';

/** A task with all that is said of its agent at the top, as a config has it. */
export const flat = ({ agent: { service, ...agent }, ...task }) => ({ ...service, ...agent, ...task });
