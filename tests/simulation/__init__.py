"""Random histories, played through the real engine and registry against models of all that lies outside them."""
