# Sourced by prepare.sh. Makes `upstream`, with an older side branch, the base, the fix and a later commit,
# and `repo`, a clone that holds only the base and its past. Dates are fixed, so the commit ids are too.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 TASK="$IMAGES/_task"
export GIT_AUTHOR_NAME=sample GIT_AUTHOR_EMAIL=sample@example.com GIT_COMMITTER_NAME=sample GIT_COMMITTER_EMAIL=sample@example.com
commit() {
  git add -A
  GIT_AUTHOR_DATE="$1T12:00:00Z" GIT_COMMITTER_DATE="$1T12:00:00Z" git commit -q --allow-empty -m "$2"
}
git init -q -b main upstream
cd upstream
commit 2020-01-01 Start
git checkout -q -b stable && commit 2020-02-01 'Release 0.1' && git tag v0.1 && git checkout -q main
cp -R "$TASK/base/." . && commit 2020-03-01 Base && git branch base
git apply "$TASK/gold.patch" && commit 2020-04-01 'Lose no cent' && git tag v0.2
commit 2020-05-01 Later
cd ..
git clone -q --no-local --single-branch --branch base upstream repo
git -C repo remote remove origin
