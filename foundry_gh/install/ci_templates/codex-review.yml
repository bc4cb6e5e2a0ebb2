<% extends "review.yml" %>
<% block output %>final-message<% endblock %>
<% block model %>
        # v1.12 can hang after the review is done.
        uses: openai/codex-action@52fe01ec70a42f454c9d2ebd47598f9fd6893d56 # v1.11
        with:
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          codex-version: 0.177.4
          # A bot that has pushed to a branch of this repo has write access.
          allow-bot-users: ${{ github.actor }}
          sandbox: read-only
          safety-strategy: drop-sudo
          effort: high
          output-schema: |
            << schema >>
<% endblock %>
