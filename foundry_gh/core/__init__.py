"""The rules, and the types that they speak in. Nothing here reads a clock, a file or the network."""
