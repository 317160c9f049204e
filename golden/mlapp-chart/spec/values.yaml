epochs: {value: 10, wizard: {name: Epochs, kind: text}}
src: {value: "https://github.com/example/speech/tree/main/recipes"}
steps: [fetch, train]
x-mlmanifest:
  tasks: [train]
  params: {epochs: 25}
