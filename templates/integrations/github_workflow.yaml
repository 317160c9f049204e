# .github/workflows/mlmanifest.yml: checks each pull request, and keeps one comment with its plan up to date.
name: mlmanifest
"on": pull_request
permissions: {}
# Two runs at once could each make a comment, or leave the older plan in it.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number }}
  cancel-in-progress: true
env:
  # Fill in mlmanifest's git address, and after the @ a commit or a tag.
  MLMANIFEST_SOURCE: git+https://git.example.com/tools/mlmanifest.git@COMMIT
  # For a second project, copy this workflow under another name.
  PROJECT: mlmanifest.yaml
defaults:
  run:
    shell: bash
jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
    - uses: actions/checkout@v5
      with:
        fetch-depth: 0 # the plan needs the merge base
        submodules: recursive
        persist-credentials: false
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - name: Install
      id: install
      run: pip install --quiet "$MLMANIFEST_SOURCE"
    - name: Check
      run: mlmanifest check --project "$PROJECT" --format github
    # With a dump, the plan also says which runs are at work, what is free in each queue, and which new runs wait.
    # To add one, use a runner whose kubectl may list what this step asks for, and remove the # from its lines.
    # - name: Dump
    #   if: github.event.pull_request.head.repo.full_name == github.repository
    #   run: |
    #     mlmanifest status --project "$PROJECT" --format json | jq -r .dumpCommand >"$RUNNER_TEMP/dump.sh"
    #     (cd "$RUNNER_TEMP" && bash dump.sh) || true # it goes on past the kinds that the cluster lacks
    #     echo "LIVE=$RUNNER_TEMP/live.json" >>"$GITHUB_ENV"
    - name: Plan
      id: plan
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      env:
        BASE: ${{ github.base_ref }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
      run: |
        # Diagnostics quote the specs, and the runner must obey no command in them.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$resume"
        plan=$RUNNER_TEMP/plan.md status=0
        flags=(--project "$PROJECT" --base "origin/$BASE..." ${LIVE:+--live "$LIVE"} --format markdown)
        { mlmanifest plan "${flags[@]}" >"$plan"; } 2>&1 || status=$?
        echo "::$resume::"
        if [ ! -s "$plan" ]; then
          echo "**There is no plan**, as mlmanifest failed. The workflow's log says why." >"$plan"
        fi
        # The plan is short enough for a comment.
        printf 'Commit %s\n\n' "$COMMIT" | cat - "$plan" | tee -a "$GITHUB_STEP_SUMMARY" >"$RUNNER_TEMP/comment.md"
        exit "$status"
    - name: Comment
      # A fork's token cannot write, so its plan is only in the run's summary.
      if: >-
        !cancelled() && steps.plan.outcome != 'skipped' &&
        github.event.pull_request.head.repo.full_name == github.repository
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        export MARK="<!-- mlmanifest plan: $PROJECT -->"
        { echo "$MARK"; cat "$RUNNER_TEMP/comment.md"; } >"$RUNNER_TEMP/body.md"
        issues=repos/$GITHUB_REPOSITORY/issues
        # Anyone can paste the mark, so the author counts too.
        ours=$(gh api --paginate "$issues/$NUMBER/comments" \
          --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
        if [ -n "$ours" ]; then
          gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field "body=@$RUNNER_TEMP/body.md"
        else
          gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/body.md"
        fi
