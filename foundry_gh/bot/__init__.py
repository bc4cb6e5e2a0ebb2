"""Commands from Telegram. Like the shell's, each is parsed, runs one operation, and is answered."""
