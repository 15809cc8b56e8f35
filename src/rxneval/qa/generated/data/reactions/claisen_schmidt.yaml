name: Claisen–Schmidt condensation
substrates: aromatic aldehydes and aryl methyl ketones
products: (E)-chalcones
background: Only the ketone can enolise and the aldehyde is the better electrophile, so this crossed aldol condensation gives a single product.
equation: "{Ar¹}[CH:1]=[O:2].[CH3:3]C(=O){Ar²}>>{Ar¹}/[CH:1]=[CH:3]/C(=O){Ar²}"
groups: {Ar¹: aryl, Ar²: aryl}
avoid: [ester, polar]
partner_equiv: [1.0, 1.1, 1.2]
reagents:
  base: {choices: [NaOH, KOH, LiOH, Ba(OH)₂], amounts: [1.0, 1.2, 1.5, 2.0], unit: equiv}
  solvent: {choices: [EtOH, MeOH, EtOH/H₂O, i-PrOH]}
temperatures_c: [10, 25, 40, 50]
times_h: [3, 6, 12, 24]
pathway:
  - {species: "#2", step: enolate formation, adds: HO⁻, loses: H₂O}
  - {species: "C=C([O-]){Ar²}", step: aldol addition, adds: "#1"}
  - {species: "{Ar¹}C([O-])CC(=O){Ar²}", step: protonation, adds: H₂O, loses: HO⁻}
  - {species: "{Ar¹}C(O)CC(=O){Ar²}", step: E1cB elimination, adds: HO⁻, loses: H₂O}
onward: [hydrogenation of the conjugated alkene, methylenation of the ketone, hydroboration of the methylene group]
onward_group: c1ccccc1
