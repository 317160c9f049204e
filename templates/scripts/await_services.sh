# Runs its arguments once the services answer. The first has a line for each: its name, port, path and hosts,
# the seconds that it has to answer, and those for which it may then be silent, or 0 if it is not to be watched.
mlm_services=$1
shift
set -f
trap 'exit 143' TERM
say() { echo "mlmanifest: $*" >&2; }

# Takes a host, a port, and a path or else a hyphen. No proxy is asked.
if command -v bash >/dev/null; then
  answers() {
    bash -c 'exec 3<>"/dev/tcp/$0/$1" || exit; [ "$2" != - ] || exit 0
      printf "GET %s HTTP/1.1\r\nHost: %s:%s\r\nConnection: close\r\n\r\n" "$2" "$0" "$1" >&3
      read -r -t 10 _ code _ <&3 && [[ $code = [23]* ]]' "$@"
  }
elif command -v nc >/dev/null; then
  answers() {
    case $3 in
      -) nc -z -w 10 "$1" "$2" || nc -w 10 "$1" "$2" -e true ;; # a build of busybox may lack either flag
      *) timeout 10 wget -q -Y off -O /dev/null "http://$1:$2$3" ;;
    esac
  }
else
  say 'the image needs bash or busybox to wait for its services'
  exit 1
fi

# Takes the time at which the wait began, and then the words of one line.
await() {
  say "waiting for the service $2"
  for host in $(echo "$5" | tr , ' '); do
    until answers "$host" "$3" "$4" 2>/dev/null </dev/null; do
      [ $(($(date +%s) - $1)) -lt "$6" ] || { say "the service $2 has not answered at $host:$3 in $6 seconds" && exit 1; }
      sleep 1
    done
  done
}
start=$(date +%s) && echo "$mlm_services" | while read -r line; do
  await "$start" $line
done &
wait "$!" || exit 1
say 'all services answer'
echo "$mlm_services" | grep -qv ' 0$' || exec "$@"

# Takes the words of one line, and returns once a pod of that service has taken no connection for too long.
# A busy server's kernel still takes them.
watch() {
  heard=$(date +%s)
  while sleep 5 && now=$(date +%s); do
    for host in $(echo "$4" | tr , ' '); do
      answers "$host" "$2" - 2>/dev/null </dev/null && continue
      [ $((now - heard)) -gt "$6" ] && return || continue 2
    done
    heard=$now
  done
  return 1
}
exec "$@" &
mlm_program=$! mlm_lost=''
trap 'kill "$mlm_program"' TERM
trap 'mlm_lost=yes; kill "$mlm_program"' ALRM
mlm_watchers=''
for mlm_line in $(echo "$mlm_services" | tr ' ' '|'); do
  [ "${mlm_line##*|}" != 0 ] || continue
  (IFS='|' && set -- $mlm_line && unset IFS && watch "$@") &&
    say "the service ${mlm_line%%|*} has stopped answering, so the command is stopped" &&
    kill -ALRM $$ && sleep 30 && kill -KILL "$mlm_program" &
  mlm_watchers="$mlm_watchers $!"
done
while wait "$mlm_program"; mlm_status=$?; kill -0 "$mlm_program" 2>/dev/null; do :; done
kill $mlm_watchers 2>/dev/null
[ -z "$mlm_lost" ] || exit 1
exit "$mlm_status"
