"""Commands from Telegram. Like the shell's, each is parsed, makes one call into the engine, and is answered."""
