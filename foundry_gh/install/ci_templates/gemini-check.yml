<% extends "review.yml" %>
<% block output %>summary<% endblock %>
<% block model %>
        continue-on-error: true
        uses: google-github-actions/run-gemini-cli@f77273f4c914e4bf38440cf36a0369cb64a37489 # v0.1.22
        env:
          # The CLI insists on it. The step before removed the pull request's own settings.
          GEMINI_CLI_TRUST_WORKSPACE: "true"
        with:
          gemini_api_key: ${{ secrets.GEMINI_API_KEY }}
          gemini_cli_version: 0.72.0
          settings: |
            {
              "tools": {"core": ["read_file", "list_directory", "grep_search"]},
              "context": {"fileFiltering": {"respectGitIgnore": false}}
            }
<% endblock %>
