name: Steglich esterification
substrates: aromatic acids and alcohols
products: esters
background: An aminopyridine intercepts the O-acylisourea before it can rearrange, so esters form under nearly neutral conditions.
equation: "{Ar}[C:1](=O)[OH:2].[OH:3]{R}>>{Ar}[C:1](=O)[O:3]{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester]
reagents:
  coupling agent: {choices: [DCC, DIC, EDC·HCl, CMC], amounts: [1.1, 1.2, 1.5], unit: equiv}
  catalyst: {choices: [DMAP, 4-pyrrolidinopyridine], amounts: [5, 10, 20], unit: mol%}
  solvent: {choices: [CH₂Cl₂, THF, MeCN, DMF]}
temperatures_c: [0, 10, 25, 35]
times_h: [3, 6, 12, 16]
cycle:
  - {species: "n1ccc({NR'₂})cc1", step: acylation of the catalyst, adds: "O-acylisourea of #1, H⁺", loses: urea}
  - {species: "{Ar}C(=O)[n+]1ccc({NR'₂})cc1", step: addition of the alcohol, adds: "#2"}
  - {species: "{Ar}C(O)(O{R})[n+]1ccc({NR'₂})cc1", step: collapse of the tetrahedral intermediate, loses: "#P"}
  - {species: "[nH+]1ccc({NR'₂})cc1", step: deprotonation of the catalyst, loses: H⁺}
onward: [Wacker–Tsuji oxidation, ketone reduction, silyl protection]
onward_group: CCCC=C
