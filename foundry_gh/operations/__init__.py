"""What people ask for: the functions that the CLI, the bot and the dashboard all call."""
