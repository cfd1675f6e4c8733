. "$IMAGES/_task/repo.sh"
git -C repo fetch -q --keep --no-tags ../upstream main
rm -f repo/.git/FETCH_HEAD repo/.git/objects/pack/*.keep
git -C repo reflog expire --expire=now --all
git -C repo gc -q --prune=now
