# The gate runs on your own runner, whose label actionlint cannot know.
self-hosted-runner:
  labels: [foundry]
