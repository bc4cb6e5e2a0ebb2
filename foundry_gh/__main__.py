from foundry_gh.cli import main

main()
