name: Horner–Wadsworth–Emmons olefination
substrates: aromatic aldehydes and phosphonoacetates
products: (E)-cinnamates
background: Phosphonate anions are more nucleophilic than stabilised ylides, and the phosphate by-product dissolves in water.
equation: "{Ar}[CH:1]=[O:2].{P(O)(OEt)₂:3}[CH2:4]C(=O)O{R}>>{Ar}/[CH:1]=[CH:4]/C(=O)O{R}"
groups: {Ar: aryl, R: alkyl}
reagents:
  base: {choices: [NaH, KOt-Bu, LiHMDS, NaHMDS], amounts: [1.0, 1.05, 1.1, 1.2], unit: equiv}
  solvent: {choices: [THF, DME, toluene, 2-MeTHF]}
temperatures_c: [0, 10, 25, 40]
times_h: [1, 2, 3, 4, 6]
procedure: Under argon, {base} was added to {second} in {solvent} at 0 °C. After 30 min, {first} was added. The mixture was stirred at {temperature} for {time} and quenched with aqueous NH₄Cl.
pathway:
  - {species: "#2", step: deprotonation, adds: base}
  - {species: "{P(O)(OEt)₂}[CH-]C(=O)O{R}", step: addition to the aldehyde, adds: "#1"}
  - {species: "{Ar}C([O-])C({P(O)(OEt)₂})C(=O)O{R}", step: ring closure}
  - {species: "{Ar}C1OP([O-])({OEt})({OEt})C1C(=O)O{R}", step: cycloreversion, loses: (EtO)₂PO₂⁻}
onward: [hydrogenation of the conjugated alkene, ester reduction, alcohol oxidation]
