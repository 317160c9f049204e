revision: {value: v2}
