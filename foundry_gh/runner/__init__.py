"""The detached process behind one run, or one pass that no command waits for."""
