name: Stetter reaction
substrates: aromatic aldehydes and vinyl ketones
products: 1,4-diketones
background: A carbene reverses the polarity of the aldehyde, which then adds to a Michael acceptor as an acyl anion would.
equation: "{Ar}[CH:1]=O.[CH2:2]=[CH:3]C(=O){R}>>{Ar}[C:1](=O)[CH2:2][CH2:3]C(=O){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [polar, ester]
reagents:
  catalyst:
    choices: [3-benzylthiazolium chloride, 3-ethylthiazolium bromide, 3-methylthiazolium iodide, 3-butylthiazolium bromide]
    amounts: [10, 15, 20]
    unit: mol%
  base: {choices: [Et₃N, DIPEA, DBU, NaOAc], amounts: [0.3, 0.5, 0.6], unit: equiv}
  solvent: {choices: [EtOH, i-PrOH, DMF, dioxane]}
temperatures_c: [50, 60, 70, 75]
times_h: [12, 16, 20, 24]
cycle:
  - {species: "{R'}[n+]1ccs[c-]1", step: "1,2-addition to the aldehyde", adds: "#1"}
  - {species: "{R'}[n+]1ccsc1C([O-]){Ar}", step: proton transfer}
  - {species: "{R'}N1C=CSC1=C(O){Ar}", step: conjugate addition, adds: "#2"}
  - {species: "{R'}[n+]1ccsc1C([O-])({Ar})CCC(=O){R}", step: elimination of the catalyst, loses: "#P"}
onward: [Paal–Knorr pyrrole synthesis, Appel bromination, azide substitution]
