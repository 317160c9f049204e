# The only kind of plugin that `kubectl kustomize --enable-alpha-plugins` runs. Install it once:
#   plugin=~/.config/kustomize/plugin/mlmanifest.dev/v1/render
#   mkdir -p $plugin && ln -s "$(command -v mlmanifest-krm)" $plugin/Render
# On trainer-v2, the kustomization needs `sortOptions: {order: fifo}`.
apiVersion: mlmanifest.dev/v1
kind: Render
metadata:
  name: experiments
spec:
  paths: [experiments]
  profile: generic
