#!/bin/sh
wget -q -O - http://depot:8000/delays.csv |
  awk -F, 'NR > 1 { late[$1] += $2 } END { for (line in late) print late[line], line }' |
  sort -rn | sed -n '1s/^[0-9]* //p' > /workspace/worst-line.txt
