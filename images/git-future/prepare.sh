. "$IMAGES/_task/repo.sh"
rm -rf repo && git clone -q upstream repo && git -C repo reset -q --hard origin/base
