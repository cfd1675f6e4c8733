# Prints what its user sees, one fact a line. The arguments are host names to look up.
echo "user $(id)"
echo "folder $PWD"
env | sed 's/^/variable /'
everywhere() { find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o "$@" 2> /dev/null; }
everywhere -exec stat -c 'file %n %A %u:%g' {} +
everywhere -type l -exec stat -c '%N' {} + | tr -d "'" | sed 's/^/link /'
everywhere -type f -exec md5sum {} + | sed -E 's/^([0-9a-f]+)  (.*)/bytes \2 \1/'
for name in "$@"; do getent ahosts "$name" > /dev/null && echo "host $name"; done
echo end
