"""GFN2-xTB with its gradient and Hessian, in atomic units.

Bannwarth, Ehlert and Grimme, J. Chem. Theory Comput. 15, 1652 (2019). The energy is

    E = Tr(P H0) + E_cl(m, x) − TS

where the moments `m` (shell charges, atomic dipoles and quadrupoles) are linear in the density P.
`integrals` and `hamiltonian` give the first term, and `classical` sums the terms of E_cl.

In names and comments, "by x" means the derivative with respect to x, and a "slope" is a first
derivative. `x_of(elements)` returns parameters, and `x_at(...)` their values at one geometry.
"""
