"""The dashboard: pages drawn from the engine's views, and buttons that call its operations."""
