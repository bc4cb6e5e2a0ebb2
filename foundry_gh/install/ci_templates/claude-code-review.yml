<% extends "review.yml" %>
<% block output %>structured_output<% endblock %>
<% block model %>
        uses: anthropics/claude-code-action@24dcd50c0568f0fc9e9211213a4fd2d9eb15c4e0 # v1.0.200
        with:
          claude_code_oauth_token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          # With both, Claude would bill the key instead of using the subscription.
          anthropic_api_key: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN == '' && secrets.ANTHROPIC_API_KEY || '' }}
          # Without this, the action fetches itself a token that can write.
          github_token: ${{ github.token }}
          # A bot that has pushed to a branch of this repo has write access.
          allowed_bots: ${{ github.actor }}
          claude_args: |
            --model opus
            --tools "Read,Grep,Glob"
            --json-schema '<< schema >>'
<% endblock %>
