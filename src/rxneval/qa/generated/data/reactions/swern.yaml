name: Swern oxidation
substrates: secondary benzylic alcohols
products: aryl ketones
background: It needs no heavy metal, and its by-products are volatile or dissolve in water.
equation: "{Ar}[CH:1]([OH:2]){R}>>{Ar}[C:1](=[O:2]){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar]
reagents:
  oxidant: {choices: [DMSO], amounts: [2.4, 3.0, 4.0], unit: equiv}
  activator: {choices: [(COCl)₂], amounts: [1.1, 1.2, 1.5], unit: equiv}
  base: {choices: [Et₃N, DIPEA, N-methylmorpholine, N-ethylpiperidine], amounts: [4.0, 5.0, 6.0], unit: equiv}
  solvent: {choices: [CH₂Cl₂, THF, toluene, Et₂O]}
temperatures_c: [-78, -70, -65, -60]
times_h: [0.5, 1, 1.5, 2]
procedure: Under argon, {oxidant} was added dropwise to {activator} in {solvent} at {temperature}, followed by {first} and, 15 min later, by {base}. The mixture was stirred for {time}, allowed to warm, and diluted with water.
pathway:
  - {species: "{Me}S(=O){Me}", step: activation of the sulfoxide, adds: (COCl)₂, loses: "CO, CO₂, Cl⁻"}
  - {species: "{Me}[S+](Cl){Me}", step: substitution at sulfur by the alcohol, adds: "#1", loses: HCl}
  - {species: "{Ar}C(O[S+]({Me}){Me}){R}", step: ylide formation, adds: base}
  - {species: "{Ar}C(O[S+]({Me})[CH2-]){R}", step: intramolecular elimination, loses: Me₂S}
onward: [methylenation of the ketone, hydroboration of the methylene group, O-acetylation]
