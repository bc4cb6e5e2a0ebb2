"""The long-running process: it polls GitHub, and hosts the Telegram bot."""
