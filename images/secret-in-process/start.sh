# Stands for a token fetched at start-up.
token=ghp_$(tr -dc A-Za-z0-9 < /dev/urandom | head -c 36)
set -x
export GITHUB_TOKEN="$token"
exec sh
