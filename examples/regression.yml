# Copy this to .github/workflows/. It needs a runner of your own with a GPU and loadline, a script
# that starts your engine on port 8000, and in BASELINE a folder that loadline capacity wrote there.
name: capacity
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency: gpu # two runs on one GPU would spoil each other

jobs:
  capacity:
    # Code from a fork must not run on your own machine.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: [self-hosted, gpu]
    env:
      BASELINE: /var/lib/loadline/last-release
    steps:
      - uses: actions/checkout@v4
      - run: ./start-engine.sh &
      - run: loadline capacity --baseline "$BASELINE" --ready-check-timeout-sec 600 --time-budget 30m --out candidate
      - run: loadline report candidate --baseline "$BASELINE" --require capacity-drop:5% --format summary --output summary.md
      - if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat summary.md >>"$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file summary.md
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: candidate
          path: candidate
