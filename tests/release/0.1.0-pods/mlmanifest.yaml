outputs:
- {paths: [specs], profile: profile.yaml, dir: deploy/main}
- {paths: [imported], profile: profile.yaml, dir: deploy/imported}
