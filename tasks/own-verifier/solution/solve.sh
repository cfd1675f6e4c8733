#!/bin/sh
awk -F, 'NR > 1 { late[$1] += $2 } END { for (line in late) print late[line], line }' /workspace/delays.csv |
  sort -rn | sed -n '1s/^[0-9]* //p' > /workspace/worst-line.txt
