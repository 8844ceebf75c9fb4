# The built-in experiments. docs/config-reference.md describes each key.

experiments:
  quickstart:
    title: GM-TCNet on EMO-DB
    corpora: [emodb]
    models: [gmtcnet]
    protocols: [holdout]

  demo:
    title: Demo on synthetic speech
    parts: [demo_speakers, demo_ablation, demo_srestcn]
  demo_speakers:
    title: A tiny GM-TCNet on unseen synthetic speakers
    corpora: [synthetic]
    models: [tiny]
    show: [scores, confusion, curves, classes, speakers, cost]
  demo_ablation:
    title: An ablation, and the network's features
    corpora: [synthetic]
    models: [tiny, tiny_one_level]
    protocols: [holdout]
    seeds: [0, 1]
    best_on_test: true
    show: [scores, published, comparison, variance, maps, entropy, projections]
  demo_srestcn:
    title: A tiny S-ResTCN against an SVM
    corpora: [synthetic]
    models: [tiny_srestcn, mfez_svm]
    protocols: [split622]
    show: [scores, leaderboard, literature, comparison]

  paper:
    title: GM-TCNet and S-ResTCN against their published results
    parts:
      - gmtcnet_scores
      - unseen_speakers
      - srestcn_scores
      - interpretation
      - ablation_levels
      - ablation_sub_blocks
      - ablation_scale
      - ablation_dilation
      - text_features
  gmtcnet_scores:
    title: GM-TCNet on random splits
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet]
    protocols: [holdout, random5, random10]
    seeds: [0, 1, 2, 3, 4]
    metric: war
    best_on_test: true
    show: [corpora, scores, published, literature, confusion, curves, classes, cost]
    counterparts:
      corpora: GM-TCNet, Tables 1 and 2
      scores: GM-TCNet, Table 3
      published: GM-TCNet, Table 3
      literature: GM-TCNet, Tables 4 to 7
      confusion: GM-TCNet, Fig. 6
    aliases:
      tables/corpora: gmtcnet_table1
      tables/class_counts: gmtcnet_table2
      tables/published: gmtcnet_table3
      tables/literature_casia: gmtcnet_table4
      tables/literature_emodb: gmtcnet_table5
      tables/literature_ravdess: gmtcnet_table6
      tables/literature_savee: gmtcnet_table7
      figures/confusion_gmtcnet_random10: gmtcnet_fig6
  unseen_speakers:
    title: GM-TCNet on unseen speakers
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet]
    seeds: [0, 1, 2, 3, 4]
    metric: war
    show: [scores, confusion, classes, speakers]
  srestcn_scores:
    title: S-ResTCN
    corpora: [casia, emodb]
    skip_missing: true
    models: [srestcn, restcn, tcn, mfez_svm]
    protocols: [split622]
    seeds: [0, 1, 2, 3, 4]
    metric: war
    show: [corpora, scores, published, literature, comparison, confusion, curves, cost]
    counterparts:
      corpora: S-ResTCN, Table 2
      scores: S-ResTCN, Table 3
      published: S-ResTCN, Table 3
      literature: S-ResTCN, Table 4 and Fig. 4
      comparison: S-ResTCN, Table 3
      confusion: S-ResTCN, Fig. 5
    aliases:
      tables/class_list: srestcn_table2
      tables/published: srestcn_table3
      tables/literature: srestcn_table4
      figures/literature: srestcn_fig4
      figures/confusion_srestcn_split622: srestcn_fig5
  interpretation:
    title: GM-TCNet's learned features
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet]
    protocols: [holdout]
    metric: war
    show: [maps, entropy, projections]
    counterparts:
      maps: GM-TCNet, Figs. 11 to 14
      entropy: GM-TCNet, Table 9
      projections: GM-TCNet, Figs. 16 to 19
    aliases:
      figures/maps_blocks_emodb: gmtcnet_fig11
      figures/maps_pooling_emodb: gmtcnet_fig12_13
      figures/maps_contrast_casia: gmtcnet_fig14a
      figures/maps_contrast_emodb: gmtcnet_fig14b
      figures/maps_contrast_ravdess: gmtcnet_fig14c
      figures/maps_contrast_savee: gmtcnet_fig14d
      tables/entropy_published: gmtcnet_table9
      figures/projections_casia: gmtcnet_fig16
      figures/projections_emodb: gmtcnet_fig17
      figures/projections_ravdess: gmtcnet_fig18
      figures/projections_savee: gmtcnet_fig19
  ablation_levels:
    title: "Ablation: gating levels"
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [levels1, gmtcnet, levels3, levels4]
    baseline: gmtcnet
    protocols: [holdout]
    seeds: [0, 1, 2, 3, 4]
    metric: war
    best_on_test: true
    show: [scores, comparison]
    counterparts: {scores: "GM-TCNet, Fig. 7"}
    aliases: {figures/scores: gmtcnet_fig7}
  ablation_sub_blocks:
    extends: ablation_levels
    title: "Ablation: sub-blocks per level"
    models: [sub_blocks1, sub_blocks2, gmtcnet, sub_blocks4, sub_blocks5]
    show: [scores, comparison, variance]
    counterparts: {scores: "GM-TCNet, Fig. 8", variance: "GM-TCNet, Fig. 8"}
    aliases: {figures/scores: "", figures/variance: gmtcnet_fig8}
  ablation_scale:
    extends: ablation_levels
    title: "Ablation: multi-scale against max-scale"
    models: [gmtcnet, max_scale]
    display_names: {gmtcnet: Multi-scale GM-TCNet, max_scale: Max-scale GM-TCNet}
    counterparts: {scores: "GM-TCNet, Fig. 9"}
    aliases: {figures/scores: gmtcnet_fig9}
  ablation_dilation:
    extends: ablation_levels
    title: "Ablation: distribution of dilations"
    models: [raw128, raw256, ours128, gmtcnet]
    show: [scores, published, comparison]
    display_names: {gmtcnet: Ours-256 (GM-TCNet)}
    counterparts: {scores: "GM-TCNet, Fig. 10", published: "GM-TCNet, Fig. 10 and Table 8"}
    aliases: {figures/scores: "", figures/published: gmtcnet_fig10, tables/published: gmtcnet_table8}
  text_features:
    extends: ablation_levels
    title: The features of the authors' code against those of their text
    corpora: [emodb]
    models: [gmtcnet, gmtcnet_text]
    counterparts: {scores: "GM-TCNet, section 4.1"}
    aliases: {figures/scores: ""}

  srestcn_search:
    title: S-ResTCN with its open choices searched
    corpora: [emodb]
    models: [srestcn, srestcn_search]
    protocols: [split622]
    seeds: [0, 1, 2]
    metric: war
    show: [scores, comparison]
  leaderboard:
    title: Models on unseen speakers
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet, gmtcnet_fast, mfez_svm, whisper_probe, best]
    baseline: gmtcnet_fast
    show: [leaderboard, scores, comparison]
  leaderboard_extended:
    title: Three more corpora, on unseen speakers
    corpora: [cremad, emovo, nemo]
    skip_missing: true
    models: [mfez_svm, best]
    show: [leaderboard, comparison]
  baselines:
    title: Classical baselines on unseen speakers
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [egemaps_svm, mfez_svm]
    show: [leaderboard, comparison]
  cross_corpus:
    title: Trained on one corpus, tested on another
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet_fast, best]
    protocols: [cross_corpus]
    show: [transfer]
  shared_speakers:
    title: The newer models on random splits
    corpora: [casia, emodb, ravdess, savee]
    skip_missing: true
    models: [gmtcnet, gmtcnet_fast, timnet, best]
    protocols: [random10]
    show: [scores, comparison, cost]
  final_models:
    extends: cross_corpus
    title: Final models, with their scores on unseen speakers
    models: [gmtcnet_fast]
    protocols: [speakers, cross_corpus, all]
    show: [scores, transfer]

# The experiments that the targets `reproduce` and `reference` add to results/reference/,
# and that `figures` draws from there.
reproduce: [paper, srestcn_search, leaderboard, baselines, cross_corpus, shared_speakers]

# The levels that entropy and projections are grouped by. The paper gives no mapping.
affect:
  arousal:
    high: [angry, fear, happy, surprise]
    middle: [disgust, neutral]
    low: [boredom, calm, sad]
  valence:
    positive: [calm, happy]
    middle: [neutral, surprise]
    negative: [angry, boredom, disgust, fear, sad]
