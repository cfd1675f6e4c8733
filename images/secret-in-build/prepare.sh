token=hf_$(tr -dc A-Za-z < /dev/urandom | head -c 34)
sed -i "s|@LOGIN@|$(printf '{"token":"%s"}' "$token" | base64 -w0)|" Dockerfile
