# Runs its arguments only if this pod's index is among the first, which lists some of an array's as ranges.
mlm_ranges=$1,
shift
while mlm_range=${mlm_ranges%%,*} && [ "$mlm_range" ]; do
  [ "$JOB_COMPLETION_INDEX" -lt "${mlm_range%-*}" ] || [ "$JOB_COMPLETION_INDEX" -gt "${mlm_range#*-}" ] || exec "$@"
  mlm_ranges=${mlm_ranges#*,}
done
echo "mlmanifest: the index $JOB_COMPLETION_INDEX is not among those that run again" >&2
