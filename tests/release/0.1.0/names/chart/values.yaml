epochs: {value: 1.10}
