# Runs its arguments for the index that has this pod's place among some of an array's.
# The first has those indexes as ranges, the text that stands for the index, and the variables that hold that text.
mlm_rest=$JOB_COMPLETION_INDEX mlm_mark=${1#* } mlm_ranges=${1%% *},
mlm_names=${mlm_mark#* } mlm_mark=${mlm_mark%% *}
shift
while mlm_range=${mlm_ranges%%,*} && [ "$mlm_rest" -gt $((${mlm_range#*-} - ${mlm_range%-*})) ]; do
  mlm_rest=$((mlm_rest - ${mlm_range#*-} + ${mlm_range%-*} - 1)) mlm_ranges=${mlm_ranges#*,}
done
MLM_INDEX=$((${mlm_range%-*} + mlm_rest))
export MLM_INDEX JOB_COMPLETION_INDEX="$MLM_INDEX"

fill() {
  mlm_text='' mlm_rest=$1
  while [ "${mlm_rest#*"$mlm_mark"}" != "$mlm_rest" ]; do
    mlm_text=$mlm_text${mlm_rest%%"$mlm_mark"*}$MLM_INDEX mlm_rest=${mlm_rest#*"$mlm_mark"}
  done
  mlm_text=$mlm_text$mlm_rest
}
for mlm_name in $mlm_names; do eval "fill \"\$$mlm_name\"" && export "$mlm_name=$mlm_text"; done
for mlm_word; do fill "$mlm_word" && shift && set -- "$@" "$mlm_text"; done
exec "$@"
