# Runs its arguments. A shell passes no SIGTERM on, so this sends it to the programs that the shell started.
inspect() { read -r line <"/proc/$1/stat" && set -- ${line##*) } && state=$1 traps=$((${32} & 16392)) code=${50}; }
ended() { while inspect "$1" && [ "$state" != Z ]; do sleep 1; done; }
signal() {
  inspect "$1" && case $line:$traps:$(readlink "/proc/$1/exe") in
    *\(tee\)* | *\(cat\)* | *\(grep\)* | *\(sed\)* | *awk\)* | *\(ts\)* | *\(tr\)* | *\(gzip\)*) return ;;
    *:16384:*) ;; # it traps SIGTERM itself
    */sh | */?ash | */busybox) # held still, a shell starts nothing more, and its children keep their status
      kill -STOP "$1"
      for child in $(cat "/proc/$1/task/$1/children"); do signal "$child"; done
      shells="$shells $1" && return ;;
  esac && kill "$1" && programs="$programs $1"
}
stop() {
  shells= programs= status=
  signal "$job"
  for pid in $programs; do ended "$pid"; inspect "$pid" && [ "${status:-0}" = 0 ] && status=$((code & 127 ? 128 + (code & 127) : code >> 8)); done
  [ -z "$shells" ] || sleep 1 # for tee and its like to write the last lines
  for pid in $shells; do kill "$pid"; kill -CONT "$pid"; ended "$pid"; done
  wait "$job"
  exit "${status:-$?}"
}
"$@" &
job=$!
trap 'stop 2>/dev/null' TERM
wait "$job"
