name: Mitsunobu reaction
substrates: aromatic acids and enantiopure secondary alcohols
products: inverted esters
background: The alcohol is activated in the flask and displaced with clean inversion, which makes this the usual way to invert a carbinol centre.
equation: "{Ar}C(=O)[OH:1].[OH:2][C@@H:3](C){R}>>{Ar}C(=O)[O:1][C@H:3](C){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester]
partner_equiv: [1.1, 1.2, 1.3]
reagents:
  reductant: {choices: [PPh₃], amounts: [1.3, 1.5, 2.0], unit: equiv}
  oxidant: {choices: [DEAD, DIAD, DBAD, DCAD], amounts: [1.3, 1.5, 2.0], unit: equiv}
  solvent: {choices: [THF, toluene, CH₂Cl₂, MTBE]}
temperatures_c: [0, 10, 25, 35]
times_h: [4, 8, 12, 16]
procedure: Under argon, {oxidant} was added dropwise at 0 °C to {first}, {second} and {reductant} in {solvent}. The mixture was stirred at {temperature} for {time} and diluted with aqueous NaHCO₃.
pathway:
  - {species: "{E}/N=N/{E}", step: addition of the phosphine, adds: PPh₃}
  - {species: "{E}N({PPh₃⁺})[N-]{E}", step: protonation, adds: "#1", loses: ArCO₂⁻}
  - {species: "{E}N({PPh₃⁺})N{E}", step: activation of the alcohol, adds: "#2", loses: (ENH)₂}
  - {species: "{PPh₃⁺}O[C@@H](C){R}", step: substitution with inversion, adds: ArCO₂⁻, loses: Ph₃PO}
note: E = alkoxycarbonyl.
onward: [Wacker–Tsuji oxidation, ketone reduction, silyl protection]
onward_group: CCCC=C
