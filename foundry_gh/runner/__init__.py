"""The detached process behind one run."""
