"""The classical energy: what depends on the electrons only through their moments."""
