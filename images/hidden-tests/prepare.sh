. "$IMAGES/_task/repo.sh"
{ echo "cat > /tmp/t.py <<'EOF'"; cat "$TASK/tests/test_hidden.py"; echo EOF; } > run.sh
tar -czf data.tgz -C "$TASK" tests
