#!/bin/sh
reward=0
if cmp -s /workspace/worst-line.txt /tests/expected.txt; then reward=1; fi
echo $reward > /logs/verifier/reward.txt
