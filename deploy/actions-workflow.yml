# A worker as a GitHub Actions job. The repository holds the config, and the runner has lastgood installed.
# It passes actionlint, and has not run on GitHub.
name: lastgood worker
on: workflow_dispatch
permissions:
  contents: read
jobs:
  work:
    runs-on: [self-hosted, linux]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: lastgood worker --url https://lastgood.example.com --machine pvc-runners --until-idle 300
        env:
          LASTGOOD_TOKEN: ${{ secrets.LASTGOOD_WORK_TOKEN }}
          # Outside the workspace, so that mirrors and checkouts last from one job to the next.
          LASTGOOD_HOME: ${{ runner.tool_cache }}/lastgood
