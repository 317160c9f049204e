# ssh refuses a key that its group can read, as it can under Trainer or an fsGroup. So it gets a copy.
(
  set -e
  umask 077
  cat /etc/mpi-keys/id_rsa >"$1/id_rsa"
  cat /etc/mpi-keys/authorized_keys >"$1/authorized_keys"
  printf '%s\n' 'Host *-worker-* *-node-0-*' 'Port 2222' 'StrictHostKeyChecking no' \
    'UserKnownHostsFile /dev/null' 'LogLevel ERROR' >"$1/config"
) || exit
shift
