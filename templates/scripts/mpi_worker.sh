[ "$(id -u)" != 0 ] || [ -d /run/sshd ] || mkdir -p /run/sshd
exec "$@"
