name: Borch reductive amination
substrates: aromatic aldehydes and primary amines
products: secondary amines
background: In weak acid a mild hydride reduces the iminium ion much faster than the aldehyde, so both steps run in one flask.
equation: "{Ar}[CH:1]=[O:2].[NH2:3]{R}>>{Ar}[CH2:1][NH:3]{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar, alkene]
reagents:
  reductant: {choices: [NaBH₃CN, LiBH₃CN, Bu₄NBH₃CN, 2-picoline borane], amounts: [1.2, 1.5, 2.0], unit: equiv}
  acid: {choices: [AcOH, EtCO₂H, PhCO₂H, PivOH], amounts: [1.0, 1.5, 2.0], unit: equiv}
  solvent: {choices: [MeOH, EtOH, THF, MeCN]}
temperatures_c: [0, 10, 25, 40]
times_h: [4, 8, 12, 24]
procedure: A solution of {first}, {second} and {acid} in {solvent} was stirred for 30 min, and {reductant} was added. The mixture was stirred at {temperature} for {time} and made basic with aqueous NaOH.
pathway:
  - {species: "#1", step: addition of the amine, adds: "#2"}
  - {species: "{Ar}C(O)N{R}", step: protonation, adds: H⁺}
  - {species: "{Ar}C([OH2+])N{R}", step: loss of water, loses: H₂O}
  - {species: "{Ar}/C=[NH+]/{R}", step: hydride transfer, adds: H⁻}
onward: [N-allylation, hydroboration–oxidation, O-acetylation]
