tf_conf() (
  mode=worker worker=worker ps=ps chief=chief
  while [ $# -gt 0 ]; do
    case $1 in
      --*=*) first=$1; shift; set -- "${first%%=*}" "${first#*=}" "$@"; continue ;;
      --worker) worker=$2; shift ;;
      --ps) ps=$2; shift ;;
      --chief_name) chief=$2; shift ;;
      *) mode=$1 ;;
    esac
    shift
  done
  nodes() { eval "printf %s \"\$$(printf %s "$1" | tr a-z A-Z | tr -c A-Z0-9 _)_NODES\""; }
  list() { printf '["%s"]' "$(printf %s "$1" | sed 's/,/", "/g')"; }
  workers=$(nodes "$worker") servers=$(nodes "$ps") index=$REPLICA_INDEX
  cluster="\"$chief\": $(list "${workers%%,*}")"
  case $workers in *,*) cluster="$cluster, \"worker\": $(list "${workers#*,}")" ;; esac
  [ -z "$servers" ] || cluster="$cluster, \"ps\": $(list "$servers")"
  case $mode in
    worker) if [ "$index" = 0 ]; then mode=$chief; else index=$((index - 1)); fi ;;
    eval) mode=evaluator ;;
  esac
  [ "$chief" = master ] && extra=', "environment": "cloud"' || extra=
  printf '{"cluster": {%s}, "task": {"type": "%s", "index": %s}%s}\n' "$cluster" "$mode" "$index" "$extra"
)
