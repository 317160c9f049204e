# Runs its arguments once the services answer. The first has a line for each: name, port, path, whether to watch, hosts.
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

# Takes a time at which to give up, and then the words of one line.
await() {
  say "waiting for the service $2"
  for host in $(echo "$6" | tr , ' '); do
    until answers "$host" "$3" "$4" 2>/dev/null </dev/null; do
      [ "$(date +%s)" -lt "$1" ] || { say "the service $2 has not answered at $host:$3 (MLM_SERVICE_WAIT)" && exit 1; }
      sleep 1
    done
  done
}
limit=$(($(date +%s) + ${MLM_SERVICE_WAIT:-3600})) && echo "$mlm_services" | while read -r line; do
  await "$limit" $line
done &
wait "$!" || exit 1
say 'all services answer'
case $mlm_services in *' watched '*) ;; *) exec "$@" ;; esac

# Prints the name of a watched service with a pod that takes no connection. A busy server's kernel still takes them.
silent() {
  echo "$mlm_services" | while read -r name port _ how hosts; do
    [ "$how" != watched ] || for host in $(echo "$hosts" | tr , ' '); do
      answers "$host" "$port" - 2>/dev/null </dev/null || { echo "$name" && exit; }
    done
  done
}
"$@" &
mlm_program=$! mlm_lost=''
trap 'kill "$mlm_program"' TERM
trap 'mlm_lost=yes; kill "$mlm_program"' ALRM
{
  heard=$(date +%s)
  while sleep 5 && name=$(silent) && now=$(date +%s); do
    [ "$name" ] || heard=$now
    [ $((now - heard)) -le "${MLM_SERVICE_SILENCE:-120}" ] || break
  done
  say "the service $name has stopped answering, so the command is stopped (MLM_SERVICE_SILENCE)"
  kill -ALRM $$ && sleep 30 && kill -KILL "$mlm_program"
} &
mlm_watcher=$!
while wait "$mlm_program"; mlm_status=$?; kill -0 "$mlm_program" 2>/dev/null; do :; done
kill "$mlm_watcher" 2>/dev/null
[ -z "$mlm_lost" ] || exit 1
exit "$mlm_status"
