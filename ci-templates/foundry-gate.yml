# Written by `foundry ci install`, which replaces any edits.
# Tells Foundry, on your own runner, to look at a task now. Foundry uses its own token and reads GitHub afresh.
name: Foundry gate

on: # zizmor: ignore[dangerous-triggers] It checks out nothing and runs nothing from the event.
  workflow_run:
    workflows: ["CI", "Foundry Claude review", "Foundry Codex review", "Foundry Gemini review"]
    types: [completed]
  pull_request_review:
    types: [submitted]
  pull_request:
    types: [closed]
  issues:
    types: [labeled]
  issue_comment:
    types: [created]

permissions: {}

jobs:
  gate:
    name: Wake Foundry
    if: >-
      github.event.repository.private && (
      github.event.workflow_run.head_repository.full_name == github.repository
      || github.event.pull_request.head.repo.full_name == github.repository
      || github.event.label.name == 'foundry'
      || startsWith(github.event.comment.body, '/foundry')
      || (github.event.comment.user.type == 'User'
      && (github.event.issue.pull_request || contains(github.event.issue.labels.*.name, 'foundry'))))
    runs-on: [self-hosted, foundry]
    timeout-minutes: 15
    steps:
      - name: Look now
        shell: bash
        env:
          REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number || github.event.issue.number }}
          BRANCH: ${{ github.event.workflow_run.head_branch }}
        run: |
          export PATH="$HOME/.local/bin:$PATH"
          # Exit code 5 means that this branch or pull request is not one of Foundry's tasks.
          case "$GITHUB_EVENT_NAME" in
            issues) foundry orchestrate "$REPO" ;;
            workflow_run) foundry check -- "$BRANCH" || [ $? = 5 ] ;;
            *) foundry check "$REPO#$NUMBER" || [ $? = 5 ] ;;
          esac
