name: List–Barbas aldol reaction
substrates: aromatic aldehydes and acetone
products: β-hydroxy ketones
background: As in class I aldolases, an amine activates the ketone as its enamine, so no enolate has to be made beforehand.
equation: "{Ar}[CH:1]=[O:2].[CH3:3]C(C)=O>>{Ar}[C@H:1]([OH:2])[CH2:3]C(C)=O"
groups: {Ar: aryl}
avoid: [ester, polar]
partner_equiv: [10.0, 20.0, 25.0]
reagents:
  catalyst:
    choices: [L-proline, L-prolinamide, L-proline tetrazole, N-tosyl-L-prolinamide]
    enantiomers: [D-proline, D-prolinamide, D-proline tetrazole, N-tosyl-D-prolinamide]
    amounts: [10, 15, 20, 30]
    unit: mol%
  solvent: {choices: [DMSO, DMF, CHCl₃, NMP]}
temperatures_c: [20, 25, 30, 40]
times_h: [12, 24, 36, 48]
cycle:
  - {species: "{X}[C@@H]1CCCN1", step: iminium formation, adds: "#2, H⁺", loses: H₂O}
  - {species: "{X}[C@@H]1CCC[N+]1=C(C)C", step: enamine formation, loses: H⁺}
  - {species: "{X}[C@@H]1CCCN1C(C)=C", step: aldol addition, adds: "#1, H⁺"}
  - {species: "{X}[C@@H]1CCC[N+]1=C(C)C[C@@H](O){Ar}", step: hydrolysis, adds: H₂O, loses: "#P, H⁺"}
note: X = hydrogen-bond donor.
onward: [silyl protection, methylenation of the ketone, hydroboration of the methylene group]
