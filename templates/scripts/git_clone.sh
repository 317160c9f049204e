set -eu
# The checkout appears whole or not at all, so a restart can skip it or start over.
if [ ! -d "$DESTINATION" ]; then
  rm -rf "$DESTINATION.partial"
  if [ -n "${SSH_KEY:-}" ]; then
    keys=$(mktemp -d)
    (umask 077; printf '%s\n' "$SSH_KEY" >"$keys/id"; printf '%s\n' "$KNOWN_HOSTS" >"$keys/hosts")
    export GIT_SSH_COMMAND="ssh -i $keys/id -o UserKnownHostsFile=$keys/hosts -o StrictHostKeyChecking=yes"
  fi
  umask 000
  helper='!f() { printf "username=%s\npassword=%s\n" "${GIT_USER:-}" "${GIT_TOKEN:-}"; }; f'
  git -c "credential.helper=$helper" clone --quiet -- "$REPOSITORY" "$DESTINATION.partial"
  [ -z "${REVISION:-}" ] || git -C "$DESTINATION.partial" checkout --quiet "$REVISION" --
  mv "$DESTINATION.partial" "$DESTINATION"
fi
# The kubelet would mount an empty folder for a subPath that is not there.
for path in "$@"; do
  [ -e "${DESTINATION%/*}/$path" ] || { echo "the checkout has no $path; check the volume's subPath" >&2; exit 1; }
done
