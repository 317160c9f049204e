# /home/argocd/cmp-server/config/plugin.yaml in the sidecar. It is not a cluster object.
# It has no discover rule, so it serves only Applications whose source has `plugin: {name: mlmanifest}`.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: mlmanifest
spec:
  generate:
    command: [mlmanifest, argocd, generate]
  parameters:
    static:
    - name: paths
      title: Specs
      tooltip: Files, charts and directories. The default is the project's, or the application's directory.
      collectionType: array
    - name: profile
      title: Profile
      tooltip: A built-in profile, or a file relative to the application's directory.
    - name: target
      title: Target
      tooltip: kubeflow-v1, trainer-v2, jobset or batch. Changing it starts every run again.
    - name: namespace
      title: Namespace
      tooltip: Overrides the specs' own. Changing it starts every run again.
    - name: tasks
      title: MLApp tasks
      collectionType: array
    - name: options
      title: Options
      tooltip: OPTION.PATH and VALUE, as for --set.
      collectionType: map
    - name: output
      title: Project output
      tooltip: The dir of the output to render, if mlmanifest.yaml has several.
