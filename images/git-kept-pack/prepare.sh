. "$IMAGES/_task/repo.sh"
git -C repo fetch -q --keep --no-tags ../upstream main
for pack in repo/.git/objects/pack/*.pack; do touch "${pack%.pack}.keep"; done
rm repo/.git/FETCH_HEAD
git -C repo reflog expire --expire=now --all
git -C repo gc -q --prune=now
