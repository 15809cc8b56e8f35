name: Grubbs cross-metathesis
substrates: styrenes and acrylates
products: (E)-cinnamates
background: Acrylates dimerise only slowly, so the cross product prevails, and the loss of ethylene drives the reaction to completion.
equation: "{Ar}[CH:1]=[CH2:2].[CH2:3]=[CH:4]C(=O)O{R}>>{Ar}/[CH:1]=[CH:4]/C(=O)O{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [alkene, polar]
partner_equiv: [2.0, 2.5, 3.0]
reagents:
  catalyst: {choices: [Grubbs II, Hoveyda–Grubbs II, nitro-Grela, Zhan 1B], amounts: [1, 2, 3, 5], unit: mol%}
  solvent: {choices: [toluene, DCE, PhCF₃, EtOAc]}
temperatures_c: [40, 50, 60, 70]
times_h: [3, 6, 12, 16]
cycle:
  - {species: "{[Ru]}={CH₂}", step: "[2+2] cycloaddition of the methylidene", adds: "#1"}
  - {species: "{Ar}C1CC{[Ru]}1", step: cycloreversion to the benzylidene, loses: C₂H₄}
  - {species: "{Ar}C={[Ru]}", step: "[2+2] cycloaddition of the benzylidene", adds: "#2"}
  - {species: "{Ar}C1C(C(=O)O{R})C{[Ru]}1", step: cycloreversion to the methylidene, loses: "#P"}
onward: [hydrogenation of the conjugated alkene, ester reduction, alcohol oxidation]
