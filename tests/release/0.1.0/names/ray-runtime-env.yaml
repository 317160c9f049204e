conda: {dependencies: [numpy]}
env_vars: {SEED: "7"}
