. "$IMAGES/_task/repo.sh"
git -C repo fetch -q ../upstream tag v0.1
git -C upstream rev-parse v0.2 > repo/.git/ORIG_HEAD
git init -q -b main nvm
cd nvm
echo 'nvm 1' > nvm.sh && commit 2021-01-01 One && git tag v1
echo 'nvm 2' > nvm.sh && commit 2021-02-01 Two && git checkout -q v1
