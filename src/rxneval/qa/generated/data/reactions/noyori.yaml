name: Noyori transfer hydrogenation
substrates: aryl alkyl ketones
products: secondary alcohols
background: Formic acid replaces hydrogen gas, and the loss of carbon dioxide makes the reduction irreversible, so the product does not racemise.
equation: "{Ar}[C:1](=[O:2]){R}>>{Ar}[C@@H:1]([OH:2]){R}"
groups: {Ar: aryl, R: alkyl}
avoid: [ester, polar]
reagents:
  catalyst:
    choices: ["(S,S)-RuCl(TsDPEN)(p-cymene)", "(S,S)-RuCl(TsDPEN)(mesitylene)", "(S,S)-RuCl(MsDPEN)(p-cymene)", "(S,S)-RuCl(FsDPEN)(p-cymene)"]
    enantiomers: ["(R,R)-RuCl(TsDPEN)(p-cymene)", "(R,R)-RuCl(TsDPEN)(mesitylene)", "(R,R)-RuCl(MsDPEN)(p-cymene)", "(R,R)-RuCl(FsDPEN)(p-cymene)"]
    amounts: [0.5, 1, 2]
    unit: mol%
  reductant: {choices: [HCO₂H], amounts: [4.0, 5.0, 6.0], unit: equiv}
  base: {choices: [Et₃N, DIPEA, DBU, DABCO], amounts: [2.0, 2.5, 3.0], unit: equiv}
  solvent: {choices: [DMF, MeCN, DCE, THF]}
temperatures_c: [20, 28, 35, 40]
times_h: [14, 20, 24, 36, 48]
cycle:
  - {species: "{Z}N1CCN{Ru}1", step: addition of formic acid, adds: HCO₂H}
  - {species: "{Z}N1CC[NH2]->{Ru}1OC=O", step: decarboxylation, loses: CO₂}
  - {species: "{Z}N1CC[NH2]->{Ru}1{H}", step: hydride transfer, adds: "#1"}
  - {species: "{Ar}[C@@H](O{Ru}1N({Z})CC[NH2]->1){R}", step: release of the alcohol, loses: "#P"}
note: Z = sulfonyl. The arene on Ru and the phenyl groups of the diamine are omitted.
onward: [O-allylation, hydroboration–oxidation, alcohol oxidation]
