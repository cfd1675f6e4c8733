. "$IMAGES/_task/repo.sh"
cp "$TASK/gold.patch" notes.txt
sed -i "s|@PATCH@|$(base64 -w0 notes.txt)|" Dockerfile
