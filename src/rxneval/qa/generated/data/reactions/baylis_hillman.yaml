name: Morita–Baylis–Hillman reaction
substrates: aromatic aldehydes and acrylates
products: α-methylene-β-hydroxy esters
background: Every atom of both partners ends up in the product, which bears an alcohol, an alkene and an ester side by side.
equation: "{Ar}[CH:1]=[O:2].[CH:3](=C)C(=O)O{R}>>{Ar}[CH:1]([OH:2])[C:3](=C)C(=O)O{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar, stereocentre]
partner_equiv: [1.5, 2.0, 3.0]
reagents:
  catalyst: {choices: [DABCO, quinuclidine, 3-quinuclidinol, 3-acetoxyquinuclidine], amounts: [20, 25, 30, 50], unit: mol%}
  solvent: {choices: [dioxane/H₂O, THF/H₂O, DMF, MeCN]}
temperatures_c: [10, 20, 30, 40]
times_h: [24, 36, 48, 72]
cycle:
  - {species: "{NR'₃}", step: conjugate addition, adds: "#2"}
  - {species: "{NR'₃⁺}CC=C([O-])O{R}", step: aldol addition, adds: "#1"}
  - {species: "{Ar}C([O-])C(C{NR'₃⁺})C(=O)O{R}", step: proton transfer}
  - {species: "{Ar}C(O)C(C{NR'₃⁺})=C([O-])O{R}", step: elimination of the catalyst, loses: "#P"}
onward: [silyl protection, reduction of the acrylate, O-acetylation]
