"""GFN2-xTB with its gradient and Hessian, in atomic units.

Bannwarth, Ehlert and Grimme, J. Chem. Theory Comput. 15, 1652 (2019). The energy is

    E = Tr(P H0) + E_cl(m, x) − TS

where the moments `m` (shell charges, atomic dipoles and quadrupoles) are linear in the density P.
`orbitals` holds the first term, and `terms` the classical energy E_cl.
"""
