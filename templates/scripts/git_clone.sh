set -eu
# The checkout appears whole or not at all, so a restart can skip it or start over.
[ ! -d "$DESTINATION" ] || exit 0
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
