namespace: lab
target: batch
workflows: {serviceAccount: steps}
