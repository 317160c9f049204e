extends: derived.yaml
namespace: research
workflows: {serviceAccount: steps}
