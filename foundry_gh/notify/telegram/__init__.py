"""All that Foundry sends to Telegram."""
