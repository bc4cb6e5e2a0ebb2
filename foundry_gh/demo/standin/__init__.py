"""A stand-in for GitHub on loopback, as small as `foundry demo` allows. Its repos are real git repos.

`records` holds the state, `graph` and `rest` show it as GitHub's two APIs do, and `server` answers HTTP.
The tests extend these classes in tests/standin/, where anything that the demo does not need belongs.
"""
