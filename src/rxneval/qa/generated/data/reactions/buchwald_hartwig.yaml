name: Buchwald–Hartwig amination
substrates: aryl bromides and primary amines
products: N-alkylanilines
background: With a bulky phosphine, palladium aminates rings that are far too electron-rich for nucleophilic aromatic substitution.
equation: "{Ar:1}[Br:2].[NH2:3]{R}>>{Ar:1}[NH:3]{R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar]
reagents:
  catalyst: {choices: [Pd(OAc)₂, Pd(dba)₂, "[Pd(allyl)Cl]₂", "[Pd(cinnamyl)Cl]₂"], amounts: [1, 1.5, 2], unit: mol%}
  ligand: {choices: [BrettPhos, XPhos, t-BuXPhos, DavePhos], amounts: [4, 5, 6], unit: mol%}
  base: {choices: [NaOt-Bu, KOt-Bu, LiHMDS, Cs₂CO₃, K₃PO₄], amounts: [1.4, 2.0, 2.4], unit: equiv}
  solvent: {choices: [toluene, dioxane, CPME, xylene]}
temperatures_c: [70, 80, 90, 100]
times_h: [4, 8, 12, 18, 24]
cycle:
  - {species: "{LPd⁰}", step: oxidative addition, adds: "#1"}
  - {species: "{Ar}[Pd]({L})Br", step: amine coordination, adds: "#2"}
  - {species: "{Ar}[Pd@SP1]({L})(Br)<-[NH2]{R}", step: deprotonation, adds: base, loses: base·HBr}
  - {species: "{Ar}[Pd]({L})N{R}", step: reductive elimination, loses: "#P"}
onward: [N-allylation, hydroboration–oxidation, O-acetylation]
