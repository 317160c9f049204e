# Starts its first argument, a Python program that runs the other arguments. Without Python they run by themselves.
program=$1
shift
trap 'exit 143' TERM
for python in python3 python; do
  "$python" -I -S -c 'import subprocess; f""' 2>/dev/null && exec "$python" -I -S -c "$program" "$@"
done
exec "$@"
