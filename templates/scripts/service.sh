# Runs its arguments as a service, whose end is a failure whatever its status. A JobSet would not notice a success.
"$@" &
mlm_program=$!
trap 'kill "$mlm_program"' TERM
while wait "$mlm_program"; mlm_status=$?; kill -0 "$mlm_program" 2>/dev/null; do :; done
[ "$mlm_status" = 0 ] || exit "$mlm_status"
echo 'mlmanifest: the service has ended with status 0, but it must run until the command ends' >&2
exit 1
