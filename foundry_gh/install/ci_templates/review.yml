# Written by `foundry ci install`, which replaces any edits.
name: << name >>

on:
  pull_request:
    types: [opened, synchronize, reopened]
  merge_group:

permissions: {}

concurrency:
  group: foundry-<< reviewer >>-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: true

jobs:
  review: # zizmor: ignore[secrets-outside-env] Private repos on the free plan have no environments.
    name: << reviewer >> reviews
    # Forks and Dependabot get no secrets. Each review costs money, so other bots' pull requests are reviewed only
    # if they are Foundry's, or if the repo's variable FOUNDRY_REVIEW_BOTS is `true`.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.event.pull_request.user.login != 'dependabot[bot]'
      && (github.event.pull_request.user.type != 'Bot'
      || contains(github.event.pull_request.body, '<!-- foundry:')
      || vars.FOUNDRY_REVIEW_BOTS == 'true')
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    permissions:
      contents: read
      pull-requests: read
    outputs:
      reply: ${{ steps.prepare.outputs.reply || steps.model.outputs.<% block output %><% endblock %> }}
    steps:
      - uses: << checkout >>
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - name: Gather what the reviewer may see
        id: prepare
        env:
          GH_TOKEN: ${{ github.token }}
          SCRIPTS: refs/remotes/origin/${{ github.event.repository.default_branch }}:.github
        run: |
          if ! git cat-file -e "$SCRIPTS/foundry"; then
            echo "Reviews begin once these workflows are on the default branch."
            exit 0
          fi
          git archive --output "$RUNNER_TEMP/scripts.tar" "$SCRIPTS" foundry
          cd "$RUNNER_TEMP"
          tar -xf scripts.tar
          python3 -m foundry.prepare << reviewer >>
      - name: Review
        id: model
        if: steps.prepare.outputs.ready == 'true'
        timeout-minutes: 20
<% block model %><% endblock %>
          prompt: |
            << brief | indent(12) >>

            The current folder is a checkout of the commit to review. Before you judge, read all of each file in << material >>/:
            task.md (what was asked for), description.md (the pull request's title and description), change.diff (the whole
            diff) and rules.md (the repo's instructions). Judge by reading: the tests run in other jobs.
            In a re-review there is also earlier.md (your earlier reviews and the author's answers) and, where it could be
            worked out, since.diff (what has changed since). Agents' settings, instruction files and symbolic links were
            taken out of the checkout; the diff shows any change to them.

  post:
    name: << reviewer >> reports
    needs: review
    # Also after a failure: no verdict must show as an error, and a skipped job would count as a pass.
    # A merge queue waits for a required status on its own commit too.
    if: ${{ !cancelled() && (needs.review.result != 'skipped' || github.event_name == 'merge_group') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
      statuses: write
    steps:
      - uses: << checkout >>
        with:
          ref: ${{ github.event.repository.default_branch }}
          sparse-checkout: .github/foundry
          persist-credentials: false
      - name: Post the verdict
        if: hashFiles('.github/foundry/post.py') != ''
        working-directory: .github
        env:
          GH_TOKEN: ${{ github.token }}
          REPLY: ${{ needs.review.outputs.reply }}
        run: python3 -m foundry.post << reviewer >><< " --advisory" if advisory else "" >>
