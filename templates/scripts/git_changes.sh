# Puts what was not committed over the checkout. It comes as a pack that holds one commit, whose parent is checked out.
set -eu
umask 000
cd "$DESTINATION"
git index-pack --stdin --fix-thin <"$PACK" >/dev/null
git checkout --quiet --force --detach "$COMMIT"
