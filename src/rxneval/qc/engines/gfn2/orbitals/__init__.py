"""The basis, its integrals, and the one-electron Hamiltonian."""
